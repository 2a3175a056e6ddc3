"""The record of a scalar function, from which the planner and every interface know it."""

import enum
import functools
import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..columns.operands import Operand
from ..columns.types import Type


class Reach(enum.IntEnum):
    """What other rows can do to the result for one row. The optimiser moves nothing past that."""

    ROW = 0  # nothing
    DTYPE = 1  # decide its dtype, by being null
    VALUE = 2  # have the work refused or planned again, as a zero among integer divisors does
    ORDER = 3  # decide it by their values and their order, as in a window


class Nulls(enum.Enum):
    """Where a result is missing."""

    PROPAGATED = "wherever an operand is"
    ADDED = "wherever an operand is, and wherever the kernel says"
    NEVER = "nowhere"
    OWN_RULE = "wherever the kernel says"


@dataclass(frozen=True, eq=False)
class Function:
    """A scalar function. One that has `takes` and a library's name is served under that name.

    Attributes:
        name: What `explain` calls it.
        kernel: Takes the operands, then the options, and returns a column. Raises
            UnsupportedError for types or values that it cannot do.
        gives: The dtype of the result, or a function of the operands' dtypes and the options. By
            default it is the first operand's.
        fuses: Whether the kernel works on `Computed` columns, and so joins its neighbours' kernel.
        takes_scalars: Whether the kernel needs only one of its operands to be a column.
        takes_codes: Whether the kernel has its own way with a dictionary column.
        is_monotonic: Whether the result never falls as the one operand rises, so that the bounds
            of a row group pass through it.
        is_eager: Whether it runs as soon as its step does, and not when its result is asked for.
        effort: For one that works through text, a CPU's time for a byte, over that of streaming it.
        takes: The kinds of dtype of its one operand, in NumPy's letters. "S" is for strings.
        pandas: Its names on a Series, such as "str.isascii".
        arrow: Its name in `pyarrow.compute`.
    """

    name: str
    kernel: Callable[..., Operand]
    gives: np.dtype | Callable[..., np.dtype | None] | None = None
    nulls: Nulls = Nulls.PROPAGATED
    reach: Reach = Reach.ROW
    fuses: bool = False
    takes_scalars: bool = False
    takes_codes: bool = False
    is_monotonic: bool = False
    is_eager: bool = False
    effort: float = 0
    takes: str = ""
    pandas: tuple[str, ...] = ()
    arrow: str | None = None

    def __post_init__(self) -> None:
        if self.pandas or self.arrow:
            _named.append(self)

    def result(self, operands: Sequence[Type], options: Sequence[Any]) -> Type:
        """Return the type of a call."""
        if callable(self.gives):
            dtype = self.gives(*(each.dtype for each in operands), *options)
        else:
            dtype = operands[0].dtype if self.gives is None else self.gives
        if self.nulls is Nulls.PROPAGATED:
            makes_nan = dtype is None or dtype.kind == "f"
            return Type(dtype, makes_nan or any(each.may_be_missing for each in operands))
        return Type(dtype, self.nulls is not Nulls.NEVER)


_named: list[Function] = []


@functools.cache
def named_functions() -> tuple[Function, ...]:
    """Return the functions under this folder that have a name in pandas or in Arrow."""
    folder = importlib.import_module(__package__).__path__
    for module in pkgutil.walk_packages(folder, f"{__package__}."):
        importlib.import_module(module.name)
    return tuple(_named)
