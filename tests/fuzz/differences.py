"""The calls on which gpuops differs from pandas on purpose, as docs/pandas.md lists them."""


def apply_to(step, obj):
    """Whether pandas' answer to a step is not the one to expect."""
    return False
