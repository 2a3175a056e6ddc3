"""The rules in which pandas and Arrow differ, as parameters. The defaults are pandas'."""

import enum
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Ordering:
    """How one key column sorts. Ties keep their input order, and the two zeros tie.

    Attributes:
        descending: The direction of the values.
        missing_first: Where missing rows go, whatever the direction.
        nan_beside_missing: Where a NaN goes that is not missing. False: it is the largest
            value. True: between the values and the missing rows, as in Arrow.
    """

    descending: bool = False
    missing_first: bool = False
    nan_beside_missing: bool = False


class Equality(enum.Enum):
    """Which float keys are the same key. Missing rows always equal each other and nothing else."""

    VALUE = "one zero and one NaN"
    BITS = "the same bits"


class Keep(enum.Enum):
    """Which of the rows that tie are kept. The values are pandas' spellings."""

    FIRST = "first"
    LAST = "last"
    ALL = "all"
    NONE = False


@dataclass(frozen=True)
class Grouping:
    """How rows form groups.

    Attributes:
        sort: True: groups ascend by their keys, missing last. False: by first appearance.
        drop_missing: Whether a row with a missing key belongs to no group.
        equality: Which float keys are the same. Under `BITS` they also sort by their bits, as
            unsigned integers.
    """

    sort: bool = True
    drop_missing: bool = True
    equality: Equality = Equality.VALUE


@dataclass(frozen=True)
class Reduction:
    """What to compute from the values of each group.

    A result that is missing is false in the column's validity (None means that none is). Beneath
    it a float holds NaN, a time NaT and a signed integer -1.

    Attributes:
        kind: The name of a record in `groupby/aggregations/`, which `aggregation_of` finds.
        min_count: The result is missing with fewer values than this. Only sum, prod, any and
            all can do with none.
        skip_missing: If false, a missing value makes the result missing. But first and last take
            the group's first or last row as it is, any and all follow Kleene's logic, and nunique
            counts "missing" as one more value.
        ddof: var, std, sem and cov divide by the count less this, and are missing unless that is
            positive.
        q: Which quantile, from 0 to 1.
        interpolation: What a quantile is that lies a fraction f of the way from a to b. "lower",
            "higher" and "nearest" (a half goes to the even rank) pick one. "linear" is
            a + (b - a) * f and "midpoint" (a + b) / 2; Arrow's are "weighted",
            f * b + (1 - f) * a, and "halves", a / 2 + b / 2.
        equality: Which floats nunique takes for the same.
        other: In a plan, the name of the second column of idxmin, idxmax, corr and cov.
        widens: Whether a product of float32 has the range of float64, as in Arrow.
        options: The names and values of any settings that only this kind has.
    """

    kind: str
    min_count: int = 0
    skip_missing: bool = True
    ddof: int = 1
    q: float = 0.5
    interpolation: str = "linear"
    equality: Equality = Equality.VALUE
    other: Hashable = None
    widens: bool = False
    options: tuple[tuple[str, Hashable], ...] = ()

    def option(self, name: str, default: Any) -> Any:
        """Return one of the `options`, or the default if it is absent or None."""
        value = dict(self.options).get(name)
        return default if value is None else value

    @property
    def picks(self) -> bool:
        """Whether a quantile is one of the values, and so keeps their dtype."""
        return self.interpolation in ("lower", "higher", "nearest")
