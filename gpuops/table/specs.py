"""The rules in which pandas and Arrow differ, as parameters. The defaults are pandas'."""

import enum
from dataclasses import dataclass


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

    | kind | takes | gives |
    |---|---|---|
    | size, count | anything | int64, never missing |
    | sum | bool, numbers, times | int64 (wraps), uint64 if unsigned, float64, the time dtype |
    | mean, var, std | the same | float64 (for times, in ticks) |
    | min, max, first, last | the same, and strings | the input's dtype |

    A result that is missing is false in the column's validity (None means that none is). Beneath
    it a float holds NaN, a time NaT and a signed integer -1. A NaN that is not missing spoils a
    sum, and is skipped by min and max unless the group has nothing else.

    Attributes:
        kind: One of the names above.
        min_count: The result is missing with fewer values than this. Only a sum can do with none.
        skip_missing: If false, a missing value makes the result missing, and first and last
            take the group's first or last row as it is.
        ddof: var and std divide by the count less this, and are missing unless that is positive.
    """

    kind: str
    min_count: int = 0
    skip_missing: bool = True
    ddof: int = 1
