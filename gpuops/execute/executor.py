"""Running the steps of a plan, each once."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial

from ..io.reader import Demand
from ..plan.dag import Node, steps_of
from ..plan.estimates import estimate_of
from ..plan.nodes import Aggregate, Head, Project, Scan, Source, TopK
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import HOST
from ..table.scalar.function import Reach
from .batch import Batch
from .budget import room_in
from .early_scans import EarlyScans
from .operators import OPERATORS, PROBES
from .operators.aggregating import aggregate_batches
from .scanning import scan
from .schedule import Schedule, consumes_batches
from .slices import slices
from .stream import Stream, concatenated, leading
from .subqueries import with_results

_LOOK_AHEAD_BATCHES = 4


class Executor:
    """One run of a plan. A step's result is a batch of all its rows, or a stream of batches."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self._layout, self._space = schedule, schedule.layout, schedule.space
        self._results: dict[Node, Batch | Stream] = {}
        self._taken: dict[Node, int] = {}
        self._demand = Demand.SOME if Head in self._layout.steps[-1].kinds else Demand.ALL
        self._scan: Callable[..., Generator[Batch, None, None]] = lambda _, *how: scan(*how)

    def run_whole(self) -> Batch:
        """Run the plan for all its rows at once. A GPU then takes its tables in long pieces."""
        last = self._layout.steps[-1]
        if not (Scan in last.kinds and self._space.on_gpu and self._demand is Demand.ALL):
            return self.whole(last, self.run())
        with EarlyScans() as early:
            self._demand, self._scan = Demand.KEPT, early.scan
            early.start(self._layout, self._space)
            return self.whole(last, self.run())

    def run(self) -> Batch | Stream:
        """Run the plan. A batch makes each column when asked, and a stream runs when it is read."""
        layout = self._layout
        for step in layout.steps:
            result = self._result(step)
            if step in layout.checkpoints:
                made = partial(Batch.made, names=layout.wanted[step])
                result = result.then(made) if isinstance(result, Stream) else made(result)
            self._results[step] = (
                self.whole(step, result) if step in self._schedule.held else result
            )
            del result
        return self._results.pop(layout.steps[-1])

    def whole(self, step: Node, result: Batch | Stream) -> Batch:
        """Return a step's result as one batch."""
        if isinstance(result, Batch):
            return result
        names = self._layout.wanted[step]
        is_large = self._space.on_gpu and (estimate_of(step).nbytes(names) > room_in(self._space))
        with result.to_be_joined().opened() as batches:
            return concatenated(batches, names, self._space, HOST if is_large else self._space)

    def _result(self, step: Node) -> Batch | Stream:
        if isinstance(step, Source):
            return self._source(step)
        operator = self._layout.row_operators.get(step)
        subplans = step.inputs[len(step.children) :]
        ready = with_results(step, {p: self._whole(p) for p in subplans}) if subplans else step
        if isinstance(ready, Scan):
            source = partial(self._scan, step, ready, self._space)
            return Stream(partial(source, self._demand), long_source=partial(source, Demand.KEPT))
        first, others = self._take(step.children[0]), [*map(self._whole, step.children[1:])]
        if isinstance(first, Stream) and step in self._schedule.streamed:
            if others:
                rows = estimate_of(step.children[0]).rows
                return first.then(PROBES[type(step)](step, others[0], rows))
            operator = operator or OPERATORS[type(step)](ready)
            reach = getattr(ready, "reach", Reach.ROW)
            return first.then(operator, reach, isinstance(step, Project))
        if isinstance(first, Stream) and consumes_batches(step):
            return self._consumed(step, first)
        operator = operator or OPERATORS[type(step)](ready, *others)
        return operator(self.whole(step.children[0], first))

    def _source(self, step: Source) -> Batch | Stream:
        if step not in self._schedule.sliced:
            return Batch.of(self._space, step.size, step.columns)
        assert isinstance(self._space, Gpu)
        reader: Node = step
        while reader in self._schedule.streamed and len(self._layout.readers[reader]) == 1:
            (reader,) = self._layout.readers[reader]
        rows, is_eager = self._schedule.sliced[step], isinstance(reader, Aggregate)
        return Stream(partial(slices, step, self._space, rows, is_eager=is_eager))

    def _consumed(self, step: Node, stream: Stream) -> Batch:
        """Run a step that `consumes_batches`."""
        space, names = self._space, self._layout.wanted[step]
        if isinstance(step, Aggregate):
            groups = self._fewest_groups(step) if space.on_gpu else 0
            with stream.opened() as batches:
                return aggregate_batches(step, batches, space, groups)
        operator = OPERATORS[type(step)](step)
        with stream.opened() as batches:
            if isinstance(step, Head):
                kept = leading(batches, step.count, names, _further_batches(step, stream.reach))
            else:
                assert isinstance(step, TopK)
                names = names | {name for name, _ in step.keys}
                # A spare row from each batch shows the last pass whether any row was cut off.
                spare = replace(
                    step, k=step.k + step.refuses_missing_cut, refuses_missing_cut=False
                )
                kept = map(OPERATORS[TopK](spare), batches)
            return operator(concatenated(kept, names, space, space))

    def _fewest_groups(self, step: Aggregate) -> int:
        rows, origins = estimate_of(step.child)
        is_sampled = Scan not in step.kinds  # A footer only tells how many there are at most.
        counts = (origins[key].statistics.distinct or 0 for key in step.keys if is_sampled)
        return int(min(rows, max(counts, default=0)))

    def _take(self, step: Node) -> Batch | Stream:
        """Return a step's result for one of its readers. The last one takes it over."""
        readers = len(self._layout.readers[step])
        if readers == 1:
            return self._results.pop(step)
        taken = self._taken[step] = self._taken.get(step, 0) + 1
        result = self._results[step] if taken < readers else self._results.pop(step)
        if isinstance(result, Batch):
            return result.view(self._layout.repeated[step])
        return result

    def _whole(self, step: Node) -> Batch:
        return self.whole(step, self._take(step))


def _further_batches(head: Head, reach: Reach) -> int | None:
    """Return how many batches to compute after the first rows, or None for all."""
    if reach is not Reach.DTYPE:
        return 0 if reach is Reach.ROW else None
    readers = (step.reader for step in steps_of(head) if isinstance(step, Scan))
    return _LOOK_AHEAD_BATCHES if any(each.may_be_endless for each in readers) else None
