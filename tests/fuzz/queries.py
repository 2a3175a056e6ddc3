"""Random texts for `query` and `eval`."""

import pandas as pd

_COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
_FIELDS = ["year", "quarter", "month", "day", "day_of_year", "day_of_week", "hour", "second"]


def names(frame, kinds=None):
    """The labels that a query can spell, of columns with one of these dtype kinds."""
    return [
        label
        for label, dtype in frame.dtypes.items()
        if isinstance(label, str) and label.isidentifier() and dtype.kind in (kinds or dtype.kind)
    ]


def number(dice, frame, depth=2):
    """Arithmetic on the frame's numbers."""
    if depth == 0 or dice.chance(0.3):
        return dice.pick(["{}", "{}", "{}", "(-{})", "abs({})"]).format(
            dice.pick(names(frame, "iuf") or ["1"])
        )
    literal = dice.pick(["2", "3", "-7", "0.5", "0.1", "100", "1000"])
    sides = [number(dice, frame, depth - 1), literal if dice.chance() else number(dice, frame, 0)]
    left, right = sides[:: dice.pick([1, 1, -1])]
    return f"({left} {dice.pick(['+', '-', '*', '/', '//', '%'])} {right})"


def condition(dice, frame, variables, depth=2):
    """A test of each row. The values that it names with `@` are added to `variables`."""
    if depth and dice.chance(0.35):
        left, right = (condition(dice, frame, variables, depth - 1) for _ in range(2))
        return dice.pick(["({}) and ({})", "({}) | ({})", "not ({}) or ({})"]).format(left, right)
    compare = dice.pick(_COMPARISONS)
    if dice.chance(0.25) or not names(frame):
        return f"{number(dice, frame)} {compare} {number(dice, frame, 0)}"
    name = dice.pick(names(frame))
    values = frame[name]

    def variable(value):
        variables[f"v{len(variables)}"] = value
        return f"@v{len(variables) - 1}"

    def held():
        return values.iloc[dice.between(0, len(values) - 1)] if len(values) else 1

    tests = [
        lambda: f"{name} {compare} {variable(held())}",
        lambda: f"{name} {compare} {variable(held())}",
        lambda: f"{name} {compare} {dice.pick(names(frame, values.dtype.kind))}",
        lambda: f"{name} {dice.pick(['in', 'not in'])} {variable([held(), held()])}",
        lambda: f"{name}.between({variable(held())}, {variable(held())})",
        lambda: f"{name}.{dice.pick(['isna', 'notna'])}()",
    ]
    if values.dtype.kind == "M":
        tests += [lambda: f"{name}.dt.{dice.pick(_FIELDS)} {compare} {dice.between(0, 12)}"] * 3
    if isinstance(values.dtype, pd.StringDtype):
        method = dice.pick(["startswith", "endswith", "contains"])
        tests += [lambda: f"{name}.str.{method}({dice.pick(['', '1', 'z', 'é', 'k2'])!r})"] * 2
        tests += [lambda: f"{name}.str.len() {compare} 2"]
    return dice.pick(tests)()
