"""`str.split` and `str.rsplit` as methods, where `expand=True` gives a column for each piece."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ....execute.collect import collect
from ....plan.nodes import Aggregate
from ....runtime.errors import UnsupportedError
from ....table.specs import Reduction
from ..expressions.assignment import computed
from ..expressions.functions import call_method
from ..expressions.splits import How, count_of, how_to_rsplit, how_to_split, piece_of
from ..expressions.terms import Term, mismatch, term_of
from ..frames.columns import present_values
from ..frames.frame import Frame
from ..registry import declining, method
from .elementwise import elementwise

_MOST_COLUMNS = 64  # Each one walks the strings from their start.


def _split(name: str, how: Callable[..., How], frame: Frame, /, *args: Any, **kwargs: Any) -> Frame:
    if kwargs.get("expand") is not True:
        lists = elementwise(partial(call_method, name), frame, *args, **kwargs)
        return replace(lists, no_gain="pandas has to build the lists")
    del kwargs["expand"]
    return _expanded(frame, declining(how)(*args, **kwargs))


def _expanded(frame: Frame, split: How) -> Frame:
    term = term_of(frame.fields[0])
    if not isinstance(term.dtype, pd.StringDtype):
        raise mismatch("str.split", term)
    count = _most_pieces(frame, term, split)
    pieces = [Term(piece_of(term.expression, split, at), term.dtype) for at in range(count)]
    frame, fields = computed(frame, *pieces)
    return replace(frame, fields=fields, columns=pd.RangeIndex(count), name=None)


def _most_pieces(frame: Frame, term: Term, split: How) -> int:
    """Run the plan so far, since the values decide how many columns there are."""
    frame, counts = frame.computed(count_of(term.expression, split), None)
    plan = Aggregate(frame.plan, (), {"most": (counts.name, Reduction("max"))})
    most = int(present_values(collect(plan).columns["most"]).max(initial=0))
    if not 0 < most <= _MOST_COLUMNS:
        raise UnsupportedError(f"no piece at all, or more than {_MOST_COLUMNS}")
    return most


method("Series", name="str.split")(partial(_split, "str.split", how_to_split))
method("Series", name="str.rsplit")(partial(_split, "str.rsplit", how_to_rsplit))
