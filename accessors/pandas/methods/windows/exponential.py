"""`ewm`, and its mean, variance and standard deviation."""

from functools import partial
from typing import Any

import numpy as np

from .....device import unchecked
from .....runtime.errors import UnsupportedError
from .....runtime.memory.spaces import Array
from .....table.columns.findings import are_finite, magnitudes
from .....table.columns.layouts import FixedColumn, Loaded
from .....table.window.exponential import Decay, ages, exponential_mean, exponential_variance
from .....table.window.partition import Partition
from .....thread.operators import maximum
from ....dispatch.refusals import bad_argument
from ...expressions.values.examples import rehearsed
from ...frames import quirks
from ...frames.arguments import as_bool, as_int
from ...frames.frame import Frame
from ...groups.grouped import Grouped
from ...registry import EXPONENTIAL, FRAMES, GROUPS, method
from .moving import Moving, as_groups, moving, reduced

# pandas subtracts to unbias a variance, and loses half its digits if one weight is this far below.
_FAINT = 2.0**-26


@method(*FRAMES, *GROUPS)
def ewm(
    source: Frame | Grouped,
    com: Any = None,
    span: Any = None,
    halflife: Any = None,
    alpha: Any = None,
    min_periods: Any = 0,
    adjust: Any = True,
    ignore_na: Any = False,
) -> Moving:
    """Weigh each row's earlier ones by how far back they lie."""
    given = {"com": com, "span": span, "halflife": halflife, "alpha": alpha}
    given = {name: value for name, value in given.items() if value is not None}
    if len(given) != 1:
        raise UnsupportedError("not exactly one of `com`, `span`, `halflife` and `alpha`")
    mass = _centre_of_mass(*given.popitem())
    decay = Decay(1 / (1 + mass), as_bool("adjust", adjust), as_bool("ignore_na", ignore_na))
    least = max(as_int("min_periods", min_periods), 1)
    return moving(
        as_groups(source), kind="ExponentialMovingWindow", window=decay, min_periods=least
    )


def _centre_of_mass(name: str, value: Any) -> float:
    formulas = {
        "com": lambda: value,
        "span": lambda: (value - 1) / 2,
        "halflife": lambda: 1 / (1 - np.exp(np.log(0.5) / value)) - 1,
        "alpha": lambda: (1 - value) / value,
    }
    is_number = type(value) in (int, float, np.int64, np.float64) and value >= 0
    if not is_number or not 0 <= (mass := float(rehearsed(formulas[name]))) < 1 / _FAINT:
        raise bad_argument(name, value)
    if name == "halflife" and not value:
        raise bad_argument(name, value)
    return mass


@method(*EXPONENTIAL)
def mean(rows: Moving, numeric_only: Any = False) -> Frame:
    """Compute the weighted mean so far."""
    function = partial(_exponential_mean, decay=rows.window, least=rows.min_periods)
    return reduced(rows, "mean", numeric_only, lambda _: function)


def _spread(name: str, rows: Moving, /, bias: Any = False, numeric_only: Any = False) -> Frame:
    function = partial(
        _exponential_variance,
        decay=rows.window,
        least=rows.min_periods,
        is_biased=as_bool("bias", bias),
        root=name == "std",
    )
    return reduced(rows, name, numeric_only, lambda _: function)


for _name in ("var", "std"):
    method(*EXPONENTIAL, name=_name)(partial(_spread, _name))


def _exponential_mean(
    partition: Partition, column: FixedColumn, decay: Decay, least: int
) -> Loaded:
    since, oldest = _ages(partition, column, decay, power=1)
    if (
        oldest > 1
        and decay.alpha == 0.5
        and not decay.adjusts
        and quirks.ewm_has_rule_for_one_half()
    ):
        raise UnsupportedError("missing values at an `alpha` of 0.5, in this version of pandas")
    return exponential_mean(partition, column, decay, since, least)


def _exponential_variance(
    partition: Partition, column: FixedColumn, decay: Decay, least: int, is_biased: bool, root: bool
) -> Loaded:
    since, oldest = _ages(partition, column, decay, power=2)
    if (1 - decay.alpha) ** oldest < _FAINT:
        raise UnsupportedError("a variance in which the earlier values have next to no weight")
    lone = None
    if not is_biased and least == 1 and oldest > 1:
        # After a group's first value, pandas' rounding decides between NaN and 0 in missing rows.
        lone = _after_one_value(decay.alpha, oldest)
    return exponential_variance(partition, column, decay, since, least, is_biased, root, lone)


def _after_one_value(alpha: float, rows: int) -> np.ndarray:
    factor = 1 - alpha
    weights, squares = (np.cumprod(np.r_[1, np.full(rows, x)]) for x in (factor, factor * factor))
    return np.where(weights * weights > squares, 0.0, np.nan)


def _ages(
    partition: Partition, column: FixedColumn, decay: Decay, power: int
) -> tuple[Array | None, int]:
    """Return the `ages` if they are needed, and the highest that counts."""
    highest, _ = magnitudes(column)
    if not highest < (np.finfo(float).max * decay.alpha / 8) ** (1 / power):
        raise UnsupportedError("a value so large that pandas' sums may overflow")
    if decay.skips_missing or are_finite(column):
        return None if decay.adjusts else ages(partition, column), 1
    since = ages(partition, column)
    return since, max(int(unchecked.reduce(since, partition.size, maximum)), 1)
