"""Planning a step only once, however often it is written on the same persisted or scanned rows.

A step that is found here gets the very plan that it had before, whose optimised form is known too.
Nothing here holds a result. What is known of a source is forgotten with the last pipeline on it.
"""

import itertools
import weakref
from collections.abc import Callable
from typing import NamedTuple

from ....execute.collect import runs_so_far
from ...dispatch.effects import effects_so_far
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from .assumptions import Findings, ready
from .call_keys import Key, key_of_call, reads_the_clock
from .steps import State, Step

_MOST_KNOWN = 2048
_MOST_COLUMNS = 1 << 17  # A step and its optimised plan take about 600 bytes for each.


class _Known(NamedTuple):
    """What planning has set in a `Step`."""

    state: State
    ready: State
    findings: Findings
    rows: int
    saving: float
    identity: tuple[int, frozenset[int]]


# Each use of this is one operation on a dict. A lock would hang when the collector calls `_forget`.
_known: dict[Key, _Known] = {}
_numbers = itertools.count()


def plan_once(step: Step, plan: Callable[[Step], None]) -> None:
    """Call `plan` on a step whose inputs are planned, unless the same step has had that."""
    step.identity = None
    key = None if _has_found(step.findings) else key_of_call(step, _number_of)
    if key is None:
        return plan(step)
    known = _known.get(key)
    if known is None or _has_found(known.findings):
        # What has run a plan may depend on the values, and a warning is due each time.
        before = runs_so_far(), effects_so_far()
        plan(step)
        is_repeatable = before == (runs_so_far(), effects_so_far()) and not reads_the_clock(key)
        if not is_repeatable or step.receiver is None or not _may_be_known(step.state):
            return None
        known = _remembered(key, step)
    step.state, step.ready, findings, step.rows, step.saving, step.identity = known
    step.findings = findings.copy()
    return None


def _remembered(key: Key, step: Step) -> _Known:
    state, findings = step.state, step.findings
    assert state is not None
    sources = frozenset[int]().union(*[each.identity[1] for each in step.inputs if each.identity])
    fit = ready(state, findings) if isinstance(state, Frame) else state
    columns = len(state.fields) if isinstance(state, Frame) else 0
    room = min(_MOST_KNOWN, _MOST_COLUMNS // max(columns, 1))
    if len(_known) >= room:
        for oldest in list(_known)[: len(_known) - room * 3 // 4]:
            _known.pop(oldest, None)
    identity = next(_numbers), sources
    known = _known[key] = _Known(state, fit, findings, step.rows, step.saving, identity)
    return known


def _number_of(step: Step) -> int | None:
    """Return what stands for an input in a key, or None if its plan is its own."""
    if step.findings and _has_found(step.findings):
        return None
    if step.identity is None and step.is_fixed and _may_be_known(step.state):
        number = next(_numbers)
        step.identity = number, frozenset([number])
        weakref.finalize(step, _forget, number).atexit = False
    return step.identity and step.identity[0]


def _may_be_known(state: State | None) -> bool:
    """The steps after other results may hold copies of Python objects, or have pandas warn."""
    return state.is_flat if isinstance(state, Frame) else not isinstance(state, Outcome)


def _has_found(findings: Findings) -> bool:
    """Whether a run has shown that a column needs another dtype than a new plan assumes."""
    return bool(findings) and any(each.dtype is not None for each in findings.values())


def _forget(source: int) -> None:
    for key, known in _known.copy().items():
        if source in known.identity[1]:
            _known.pop(key, None)
