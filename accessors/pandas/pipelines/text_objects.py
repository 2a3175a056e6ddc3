"""Which steps take the strings that a plan has computed and pandas would hold as Python objects.

Objects have rules of their own, above all for their several missing values. So before any step
but these, the plan runs, and goes on from the real objects.
"""

from dataclasses import replace
from typing import Any, TypeGuard

from ....plan.expressions import Reference, call
from ....table.scalar.strings.finding import WITHOUT_NUL
from ..expressions.functions import FUNCTIONS
from ..frames import quirks
from ..frames.columns import LISTS_OF_TEXT, TEXT_OBJECTS
from ..frames.frame import Frame
from ..frames.row_labels import RowsNeededError
from ..groups.grouped import Grouped

_TAKE_LISTS = {"str.get", "str.__getitem__", "str.len"}
_TAKE_TEXT = {
    *("__getitem__", "loc.__getitem__", "filter", "query", "head", "dropna", "drop_duplicates"),
    *("assign", "__setitem__", "__delitem__", "__setattr__", "insert", "eval", "drop", "rename"),
    *("copy", "to_frame", "reset_index", "groupby", "value_counts", "__add__", "__radd__"),
    *("__eq__", "__ne__", "astype", "isin", "isna", "isnull", "notna", "notnull"),
    *("pd.to_numeric", "pd.to_datetime"),
    *(name for name in FUNCTIONS if name.startswith("str.")),
}
_HASHING = ("groupby", "value_counts", "drop_duplicates")


def as_input(name: str, state: Any) -> Any:
    """Return an input of the method `name`, or raise RowsNeededError if it needs real objects."""
    _require_taken(name, state)
    if name not in _HASHING or not _is_computed(state) or not quirks.hashes_strings_up_to_nul():
        return state
    frame, fields = state, list(state.fields)
    for at, field in enumerate(fields):
        if field.dtype is TEXT_OBJECTS:
            frame, fields[at] = frame.computed(
                call(WITHOUT_NUL, Reference(field.name)), field.dtype
            )
    return state if frame is state else replace(frame, fields=fields)


def _is_computed(state: object) -> TypeGuard[Frame]:
    """The fields of a pandas object are only made on demand, and none is computed."""
    return isinstance(state, Frame) and isinstance(state.fields, list | tuple)


def _require_taken(name: str, state: object) -> None:
    if isinstance(state, Grouped):
        fields = state.frame.fields
        values = [] if name in ("__getitem__", "size") else state.value_positions()
        is_taken = all(fields[at].dtype is not TEXT_OBJECTS for at in values)
    elif _is_computed(state):
        kinds = {id(each.dtype) for each in state.fields}
        is_taken = id(TEXT_OBJECTS) not in kinds or name in _TAKE_TEXT
        is_taken &= id(LISTS_OF_TEXT) not in kinds or name in _TAKE_LISTS
    else:
        return
    if not is_taken:
        raise RowsNeededError("computed strings that pandas holds as Python objects")
