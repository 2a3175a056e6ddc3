"""The rows that a function has chosen of its group, and their order. No row is moved for that."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....runtime.errors import UnsupportedError
from .....table.columns.operands import FLOAT64
from .....table.scalar.arithmetic import ARITHMETIC, CAST
from .....table.scalar.comparison import COMPARISONS
from .....table.scalar.logic import FILL_MISSING, LOGIC
from .....table.specs import Ordering, Reduction
from .....table.window.positions import within
from .....table.window.rank import Ranking, rank
from ...expressions.logic import truth
from ...expressions.terms import Term, mismatch
from ...frames.arguments import as_int
from ...frames.columns import Storage, storage_of
from ..windowing import Windows
from .tracer import Tracer


@dataclass(frozen=True)
class Subset:
    """Some rows of each group.

    Attributes:
        kept: True for those rows. None stands for all.
        places: Where each row stands in its group after a sort, from 1 on, as float64.
        is_masked: Whether a mask has chosen them, which may leave a group with none.
    """

    kept: Expression | None = None
    places: Expression | None = None
    is_masked: bool = False

    def where(self, mask: Term) -> "Subset":
        """Keep the rows where a mask is true."""
        flags = call(FILL_MISSING, truth(mask).expression, False)
        kept = flags if self.kept is None else call(LOGIC["&"], self.kept, flags)
        return replace(self, kept=kept, is_masked=True)

    def sorted_by(self, tracer: Tracer, key: Term, descending: bool) -> "Subset":
        """Sort stably, with missing keys last."""
        if self != ALL_ROWS:
            raise UnsupportedError("sorting some rows of a group, or sorting them twice")
        if (
            storage_of(key.dtype) not in (Storage.NUMPY, Storage.TIME)
            or key.dtype.kind not in "iufmM"
        ):
            raise mismatch("sort_values", key)
        how = Ranking("first", Ordering(descending, nan_beside_missing=True), rank_missing=True)
        ranks = _window(tracer, partial(rank, how=how), key.expression, sorts=True)
        return Subset(places=call(CAST, ranks, FLOAT64))

    def end(self, tracer: Tracer, name: str, n: Any) -> "Subset":
        """Keep each group's `head` or `tail`."""
        if self.kept is not None or as_int("n", n) < 1:
            raise UnsupportedError(f"an empty `{name}`, or one of some rows of a group")
        if self.places is None:
            part = slice(n) if name == "head" else slice(-n, None)
            return Subset(_window(tracer, partial(within, slices=[part])))
        if name == "head":
            return replace(self, kept=call(COMPARISONS["<="], self.places, Literal(np.float64(n))))
        sizes = call(CAST, tracer.reduced(None, Reduction("size")), FLOAT64)
        later = call(ARITHMETIC["-"], tracer.spread(Term(sizes, FLOAT64)).expression, self.places)
        return replace(self, kept=call(COMPARISONS["<"], later, Literal(np.float64(n))))


ALL_ROWS = Subset()


def _window(tracer: Tracer, *column: Any, sorts: bool = False) -> Expression:
    windows = Windows(tracer.frame)
    name = windows.add(*column, sorts=sorts)
    return tracer.within_groups(windows.frame().plan, tracer.frame.plan)(name)
