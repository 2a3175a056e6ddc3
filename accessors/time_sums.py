"""Sums of timedeltas, for which pandas does not let an overflow wrap around."""

from dataclasses import dataclass

import numpy as np

from ..plan.frame import Frame, Name
from ..plan.nodes import Aggregate
from ..runtime.errors import UnsupportedError
from ..runtime.memory import HOST, Space
from ..table.loading import load
from ..table.specs import Reduction
from .pandas_columns import fixed_arrays

# Just below 2**63, by more than a mean can be off.
_MAX_TICKS = 9.2233e18
_WITNESSES = ("mean", "count")


@dataclass(frozen=True, eq=False)
class AggregateTimes(Aggregate):
    """An aggregation that raises UnsupportedError if a sum of one of `timedeltas` overflows."""

    timedeltas: tuple[Name, ...] = ()

    def run(self, space: Space) -> Frame:
        """Aggregate, and estimate each sum a second time in floats."""
        witnesses: dict[Name, tuple[Name, Reduction]] = {
            (name, kind): (name, Reduction(kind)) for name in self.timedeltas for kind in _WITNESSES
        }
        reductions = {**self.reductions, **witnesses}
        frame = Aggregate(self.child, self.keys, reductions, self.grouping).run(space)
        for name in set(self.timedeltas):
            mean, count = (
                fixed_arrays(load(frame.release((name, k)), HOST))[0] for k in _WITNESSES
            )
            if (np.abs(mean * count) > _MAX_TICKS).any():
                raise UnsupportedError("a sum of timedeltas that overflows")
        return frame
