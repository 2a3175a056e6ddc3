"""How an optimised plan runs in a space: which steps take a batch at a time, and what is held."""

from collections import defaultdict
from functools import cached_property

from ..plan.dag import Node, steps_of
from ..plan.estimates import estimate_of
from ..plan.interning import Name
from ..plan.needs import Wanted, input_needs
from ..plan.nodes import Aggregate, Filter, Head, Join, Project, Scan, SemiJoin, Source, TopK
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import Space
from ..table.scalar.function import Reach
from ..table.specs import Keep
from .batch import Operator
from .budget import spare_bytes
from .operators.projecting import keep_rows, project
from .ownership import SourceMemory
from .slices import first_slice

# A column is made by a call into each step before it, so a longer line would overflow the stack.
_LONGEST_LINE = 24


class Layout:
    """What follows from an optimised plan alone, and so serves all its runs.

    Attributes:
        steps: In the order in which they run. The last gives the result.
        sources: Those among them that hold columns.
        wanted: The columns that anything reads of each step.
        repeated: Those among them that are read by more than one later step.
        readers: The steps that read each, once for each time that they do.
    """

    def __init__(self, plan: Node, wanted: Wanted) -> None:
        self.steps = steps_of(plan)
        self.sources = [step for step in self.steps if isinstance(step, Source)]
        self.wanted: dict[Node, set[Name]] = defaultdict(set, {plan: set(wanted)})
        self.repeated: dict[Node, set[Name]] = defaultdict(set)
        self.readers: dict[Node, list[Node]] = defaultdict(list)
        for step in reversed(self.steps):
            for each, names in input_needs(step, self.wanted[step]):
                self.repeated[each] |= self.wanted[each] & names
                self.wanted[each] |= names
            for each in step.inputs:
                self.readers[each].append(step)

    @cached_property
    def source_memory(self) -> SourceMemory:
        """The memory that the plan starts from."""
        return SourceMemory(self.sources)

    @cached_property
    def row_operators(self) -> dict[Node, Operator]:
        """The operators of the filters and projections that wait for no subquery."""
        return {
            step: keep_rows(step, self.wanted[step]) if isinstance(step, Filter) else project(step)
            for step in self.steps
            if isinstance(step, (Project, Filter)) and step.inputs is step.children
        }

    @cached_property
    def checkpoints(self) -> set[Node]:
        """The steps whose columns are all made at once, which ends a long line of lazy ones."""
        found: set[Node] = set()
        lengths: dict[Node, int] = {}
        for step in self.steps if self.steps[-1].depth > _LONGEST_LINE else ():
            lengths[step] = 1 + max((lengths[each] for each in step.children), default=0)
            if lengths[step] > _LONGEST_LINE:
                found.add(step)
                lengths[step] = 0
        return found


class Schedule:
    """What follows from a plan and the room in a space.

    Attributes:
        sliced: For each source in memory that does not fit, the rows of its first batch.
        streamed: The steps that run on one batch at a time.
        held: Those among them whose batches are joined at once, since several steps read them.
            Any other is run again for each step that reads it, and so takes no memory.
    """

    def __init__(self, layout: Layout, space: Space) -> None:
        self.layout, self.space = layout, space
        self.sliced: dict[Node, int] = {}
        self.streamed: set[Node] = set()
        self.held: set[Node] = set()
        for source in layout.sources if space.on_gpu else ():
            assert isinstance(space, Gpu)
            if (rows := first_slice(source, space)) and self._gains_by_slices(source):
                self.sliced[source] = rows
        for step in layout.steps if self.sliced or Scan in layout.steps[-1].kinds else ():
            if isinstance(step, Source):
                self.streamed.update({step} & self.sliced.keys())
            elif isinstance(step, Scan) or (self.gets_batches(step) and self._passes_batches(step)):
                self.streamed.add(step)
                if len(layout.readers[step]) > 1 and self._is_worth_holding(step):
                    self.held.add(step)

    def gets_batches(self, step: Node) -> bool:
        """Whether the rows that a step works on come in batches."""
        first = step.children[0]
        return first in self.streamed and first not in self.held

    def _passes_batches(self, step: Node) -> bool:
        """Whether running a step on each batch of its first child gives the same as on all."""
        if isinstance(step, Project | Filter):
            return step.reach < Reach.ORDER
        if isinstance(step, SemiJoin) or (isinstance(step, Join) and step.follows_left):
            left, right = (estimate_of(side).rows for side in step.children)
            return right <= left  # or else the left side is the one to build the table of
        return False

    def _takes_batches(self, reader: Node, step: Node) -> bool:
        is_first = reader.inputs[0] is step and step not in reader.inputs[1:]
        return is_first and (consumes_batches(reader) or self._passes_batches(reader))

    def _is_worth_holding(self, step: Node) -> bool:
        layout = self.layout
        if not all(self._takes_batches(reader, step) for reader in layout.readers[step]):
            return True
        return estimate_of(step).nbytes(layout.wanted[step]) <= spare_bytes(self.space)

    def _gains_by_slices(self, source: Node) -> bool:
        """Whether fewer rows are left after the steps that can take a source in batches."""
        waiting = [source]
        while waiting:
            step = waiting.pop()
            for reader in self.layout.readers[step]:
                if self._takes_batches(reader, step):
                    if not isinstance(reader, Project):
                        return True
                    waiting.append(reader)
        return False


def consumes_batches(step: Node) -> bool:
    """Whether a step can take its rows a batch at a time, in memory that stays flat."""
    match step:
        case Aggregate():
            return step.can_merge
        case TopK():
            return step.keep is Keep.FIRST
        case Head():
            return step.count >= 0
    return False
