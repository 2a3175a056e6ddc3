"""How far two right answers may lie apart, when they add the same floats in another order."""

import numpy as np

# The power of the inputs' unit that a result has.
_POWERS = dict.fromkeys(["sum", "cumsum", "mean", "std", "stddev", "sem", "cumulative_sum"], 1)
_POWERS |= {"var": 2, "variance": 2, "cov": 2, "prod": 0, "product": 0, "cumprod": 0}
_POWERS |= {"median": 0, "quantile": 0}
_PRODUCTS = ("prod", "product", "cumprod")


def rounds(name):
    """Whether a function's last digits depend on the order of its work."""
    return name in _POWERS


def may_overflow(name, values):
    """Whether it depends on the order if floats stay finite, so that no answer is the right one."""
    if not rounds(name) or values.dtype.kind != "f":
        return False
    sizes = np.abs(values[np.isfinite(values) & (values != 0)]).astype(float)
    reach = np.log(np.finfo(values.dtype).max) / 2
    if name in _PRODUCTS:
        return np.abs(np.log(sizes)).sum() > reach
    return np.log(sizes.max(initial=1)) + np.log1p(len(values)) > reach


def tolerance(name, values):
    """The relative and absolute error that rounding explains in a function of these values."""
    relative = 1e-4 if values.dtype == np.float32 else 1e-11
    largest = np.abs(values[np.isfinite(values)].astype(float)).max(initial=0)
    return relative, relative * largest ** _POWERS[name] if _POWERS[name] else 0
