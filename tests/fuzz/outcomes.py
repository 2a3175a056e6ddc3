"""What a call gives or raises."""


class NoOracleError(Exception):
    """The library fails on a call and on each that means the same, so nothing can judge it."""


def outcome(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return error


def assert_same_outcome(got, want, assert_same):
    """Check for the same type of exception, or else for results that `assert_same` passes."""
    if isinstance(got, Exception) and type(got) is not type(want):
        raise AssertionError(f"raised {got!r} instead of {type(want).__name__}") from got
    if isinstance(want, Exception):
        assert isinstance(got, Exception), f"did not raise {want!r}"
    else:
        assert_same(got, want)
