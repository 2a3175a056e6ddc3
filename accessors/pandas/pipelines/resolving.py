"""Planning a pipeline's steps, running the plan, and leaving to pandas the steps that need it.

pandas runs such a step once, on the columns that it is known to read. The step then keeps its
result, which later steps start from.

A refusal that is kept for later is a copy. The traceback of one that was raised would form a
reference cycle, and so hold the rows of the run until the garbage collector comes.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any, NoReturn, TypeVar

from ....runtime.errors import MissingInternalError, UnsupportedError, WrongAssumptionError
from ...dispatch.dispatcher import Call, dispatch
from ...dispatch.fallback import decline
from ...dispatch.refusals import blaming_column
from ...dispatch.thresholds import ALWAYS
from ..frames.aligning import anchor
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..frames.row_labels import RowsNeededError
from ..frames.scalar import Scalar
from ..gains import may_outgrow
from ..groups.grouped import Grouped
from .assumptions import ready
from .known_steps import plan_once
from .planning import (
    build,
    chooses_by_dtype,
    columns_read,
    owner_of,
    saving_by,
    state_from,
)
from .provenance import Provenance, start_at
from .range_labels import with_true_index
from .rehearsing import rehearse
from .snapshots import snapshot
from .steps import NOT_RUN, PANDAS, State, Step, history, owner_of_rows
from .tracing import NEEDS_ROWS, Untraced

Result = TypeVar("Result")
Values = dict[Step, Any]

_state = attrgetter("state")


def state_of(step: Step) -> State:
    """Return a step's result as a plan. What cannot be planned is run now."""
    if step.state is None:
        is_next = all(map(_state, step.inputs))
        for each in [step] if is_next else history(step, _state):
            if each.state is None:
                _plan(each)
    assert step.state is not None
    return step.state


def ready_state(step: Step) -> State:
    """Return a step's result as the input of another."""
    if step.ready is None:
        state = state_of(step)
        step.ready = ready(state, step.findings) if isinstance(state, Frame) else state
    return step.ready


def value_of(step: Step) -> Any:
    """Run a step, and return its result as pandas has it."""
    if step.value is NOT_RUN and isinstance(state_of(step), Grouped):
        return step.in_pandas(value_of)
    if step.value is not NOT_RUN:
        return snapshot(step.value)
    return finished(step, _collected, lambda value: value, step.saving)


def finished(
    step: Step, finish: Callable[[Step], Result], adopt: Callable[[Any], Result], saving: float
) -> Result:
    """`finish` a planned step, or `adopt` pandas' result if that would be there sooner."""

    def native() -> Result:
        while True:
            try:
                return _attempt(step, finish)
            except UnsupportedError as refusal:
                if step.receiver is None:
                    raise
                culprit, values, cause = _culprit(step, refusal.detached())
            _run_alone(culprit, values, cause)
            _plan_again(step)

    if step.receiver is None:
        return _attempt(step, finish)
    call = Call(str(step), "pandas", step.rows, native, lambda: adopt(_all_in_pandas(step)), saving)
    # A step with an identity starts from rows that pandas does not have.
    may_suit = saving and finish is _collected and step.identity is None
    if may_suit and all(map(_suits_pandas, history(step))):
        call = call._replace(is_safe=lambda: True)
    return dispatch(call)


def _suits_pandas(step: Step) -> bool:
    """Whether pandas may take a step over, rather than wait for its kernels."""
    if step.receiver is None:
        return step.value is not NOT_RUN
    return not step.runs_code and not may_outgrow(step.name)


def _collected(step: Step) -> Any:
    state = state_of(step)
    assert not isinstance(state, Grouped)
    return state.collect() if step.value is NOT_RUN else snapshot(step.value)


def _attempt(step: Step, action: Callable[[Step], Result]) -> Result:
    """Do what runs a plan, and plan the steps anew whenever that corrects a dtype."""
    while True:
        try:
            result = action(step)
        except WrongAssumptionError:
            pass
        except Exception:
            if _origins_hold(step):
                raise
        else:
            if _origins_hold(step):
                return result
        _plan_again(step)


def confirm_dtypes(step: Step) -> None:
    """Make sure of the dtypes that a step's text files were taken to have."""
    if not _origins_hold(step):
        _plan_again(step)


def _origins_hold(step: Step) -> bool:
    return not step.origins or all(origin.holds() for origin in step.origins)


def _plan_again(step: Step) -> None:
    for each in history(step):
        each.ready = None
        if not _origins_hold(each):
            each.findings.clear()
            if each.receiver is None:
                next(iter(each.origins)).correct(each)
        if each.receiver is not None or each.state is None:
            _plan(each)


def _plan(step: Step) -> None:
    """Plan a step whose inputs are planned."""
    if step.receiver is None:
        step.state = state_from(step.value)
    else:
        plan_once(step, _plan_with_true_dtypes)


def _plan_with_true_dtypes(step: Step) -> None:
    assert step.receiver is not None
    origins = step.origins = frozenset().union(*[each.origins for each in step.inputs])
    try:
        if not (origins and chooses_by_dtype(step)) or _origins_hold(step):
            return _plan_call(step, step.receiver)
    except Exception as error:
        if _origins_hold(step):
            for origin in origins:
                origin.advise(step, error)
            raise
    for each in step.inputs:
        _plan_again(each)
    _plan(step)


def _plan_call(step: Step, receiver: Step) -> None:
    if isinstance(receiver.state, Outcome):  # No plan goes on from such a result.
        start = start_at(receiver, value_of(receiver))
        receiver.pin(start.value)
        receiver.state = start.state
        if not isinstance(state_of(receiver), Frame):
            step.pin(step.in_pandas(value_of))
            state_of(step)
            return
        step.owner = owner_of_rows(receiver.value)
    step.rows = max([each.rows for each in step.inputs])
    try:
        step.state = _built(step)
    except UnsupportedError as refusal:
        if not _origins_hold(step):
            raise
        rehearse(step, names_only=True)
        _hand_over(step, partial(_refuse, refusal), {})
    else:
        step.saving = sum([each.saving for each in step.inputs])
        step.saving += 0 if step.saving == ALWAYS else saving_by(step)


def _built(step: Step) -> State:
    """Try a step on plans, then on its arguments' results, and then on its receiver's too."""
    if untraced := [each for each in step.arguments if isinstance(each, Untraced)]:
        _refuse(untraced[0].refusal)
    if step.name == "pipe":
        _refuse(NEEDS_ROWS)
    if step.method is None:
        decline()
    arguments = step.inputs[:-1]
    if arguments and step.method.takes_pipelines:
        try:
            return _build(step, on_plans=True)
        except UnsupportedError as refusal:
            has_scalar = any(isinstance(each.state, Scalar) for each in arguments)
            if not has_scalar and not isinstance(refusal, RowsNeededError):
                raise
    if arguments:
        rehearse(step, names_only=True)
        step.replace_arguments(lambda each: start_at(each, value_of(each)))
    try:
        return _build(step, on_plans=False)
    except RowsNeededError:
        rehearse(step, names_only=True)
    assert step.receiver is not None
    step.receiver = _on_values(step.receiver, {})
    return _build(step, on_plans=False)


def _build(step: Step, *, on_plans: bool) -> State:
    """A method may run the steps before it, which may correct their dtypes."""
    while True:
        try:
            return build(step, ready_state, value_of, on_plans=on_plans)
        except WrongAssumptionError:
            pass
        for each in step.inputs:
            _plan_again(each)


def _on_values(step: Step, values: Values) -> Step:
    """Return a step's result as the start of a pipeline. Groups are made anew from their rows."""
    if isinstance(state_of(step), Grouped):
        return step.over(partial(_on_values, values=values))
    return start_at(step, values[step] if step in values else value_of(step))


def _operands(step: Step) -> list[Step]:
    """Return a step's inputs, with the inputs of groups in place of those."""
    nested = (
        _operands(each) if isinstance(each.state, Grouped) else [each] for each in step.inputs
    )
    return [each for found in nested for each in found]


def _culprit(step: Step, refusal: UnsupportedError) -> tuple[Step, Values, UnsupportedError]:
    """Return the step at fault when a plan is refused, the results of its inputs, and the cause."""
    while True:
        values: Values = {}
        for each in _operands(step):
            try:
                values[each] = _attempt(_only_read(each, step), _collected)
            except UnsupportedError as earlier:
                if each.receiver is None:
                    raise
                step, refusal = _bisected(each, earlier.detached())
                break
        else:
            return step, values, refusal


def _bisected(step: Step, refusal: UnsupportedError) -> tuple[Step, UnsupportedError]:
    """Find an early step that is refused too, since going back one at a time takes a run each."""
    cleared: set[Step] = set()
    while True:
        earlier = (each for each in history(step, cleared.__contains__)[:-1] if each not in cleared)
        suspects = [each for each in earlier if each.receiver and isinstance(each.state, Frame)]
        if len(suspects) < 2:
            return step, refusal
        middle = suspects[len(suspects) // 2]
        try:
            _attempt(no_rows_of(middle), _collected)
        except UnsupportedError as cause:
            step, refusal = middle, cause.detached()
        else:
            cleared.update(history(middle))


def no_rows_of(step: Step) -> Step:
    """Return the step that keeps none of a frame's rows. All of them still decide its dtypes."""
    return Step(step, owner_of(state_of(step)), "head", (0,))


def _run_alone(step: Step, values: Values, refusal: UnsupportedError) -> None:
    """Run a step on its inputs' results. The cause may have lain in their being one plan."""

    def native() -> Any:
        with blaming_column(getattr(step.receiver and step.receiver.state, "name", None)):
            if all(each.receiver is None for each in values):
                _refuse(refusal)
            alone = step.over(partial(_on_values, values=values))
            alone.state = _built(alone)
            return _attempt(alone, _collected)

    _hand_over(step, native, values)


def _refuse(refusal: UnsupportedError) -> NoReturn:
    raise refusal.detached()


def _hand_over(step: Step, native: Callable[[], Any], values: Values) -> None:
    """Compute a step's result, in pandas if `native` refuses, and keep it."""
    for origin in step.origins:
        origin.advise(step, None)
    given = partial(_operand, reader=step, values=values)
    source = _operands(step)[-1]
    provenance = Provenance(step, source, values)
    original = partial(provenance.in_pandas, given)
    check = partial(rehearse, step, names_only=False)
    result = dispatch(Call(str(step), "pandas", step.rows, native, original, check=check))
    rows = values.get(source)
    if not isinstance(result, PANDAS) or not isinstance(rows, PANDAS):
        step.pin(result)
        _plan(step)
        return
    state = provenance.frame_of(result)
    step.pin(result)
    step.state = state
    if result.ndim == 1 and result.index.equals(rows.index):
        with suppress(MissingInternalError):
            before = ready_state(source)
            assert isinstance(before, Frame)
            anchor(step.state, before)


def _operand(step: Step, reader: Step, values: Values) -> Any:
    """Return a step's result for pandas to work on, and keep it among the `values`."""
    if isinstance(step.state, Grouped):
        return step.in_pandas(partial(_operand, reader=reader, values=values))
    if step not in values:
        values[step] = with_true_index(value_of(_only_read(step, reader)), step, reader, value_of)
    return snapshot(values[step])


def _only_read(operand: Step, step: Step) -> Step:
    """Return an operand without the columns that a step is known not to read."""
    if operand.value is not NOT_RUN or operand is not _operands(step)[-1]:
        return operand
    labels = columns_read(step)
    return operand if labels is None else Step(operand, "DataFrame", "__getitem__", (labels,))


def _all_in_pandas(step: Step) -> Any:
    steps, values = history(step), dict[Step, Any]()
    uses = Counter(each for later in steps for each in later.inputs)

    def used(each: Step) -> Any:
        uses[each] -= 1
        return values[each] if uses[each] else values.pop(each)

    for each in steps:
        values[each] = value_of(each) if each.receiver is None else each.in_pandas(used)
    return values[step]
