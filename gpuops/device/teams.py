"""Work on rows of text, of which a GPU gives each long one to a warp. Internal, unchecked.

`text` is `Strings`, or any struct that says whether its rows `may_be_long`, and if so has their
`length(row)`. A team is as a `Searcher`. All of its members make each call for their row.
"""

from typing import Any

from ..runtime.language.core import Function, Items, Scalar, device, struct
from ..runtime.launch.kernels import item_dtype
from ..runtime.memory.spaces import space_of
from ..thread.string_teams import Searcher
from .unchecked import backend


def for_each_team(function: Function, size: int, text: Any, *args: Any, cost: float) -> None:
    """Call `function(row, team, text, *args)` for each row. `cost` is as for `for_each`."""
    backend("strings", text).search_each(function, size, text, args, cost)


def team_items(function: Function, size: int, text: Any, *args: Any) -> Items:
    """Return what `function(row, team, text, *args)` gives for each row.

    That is an iterator if every team is one thread, and else an array.
    """
    items, space = _Results(function, text, args), space_of(text)
    if not (space.on_gpu and text.may_be_long):
        return items
    out = space.empty(size, item_dtype(items))
    for_each_team(_store, size, text, function, args, out, cost=1)
    return out


@struct
class _Results:
    function: Function
    text: Any
    args: tuple[Any, ...]

    def __getitem__(self, row: int) -> Scalar:
        return self.function(row, Searcher(), self.text, *self.args)


@device
def _store(
    row: int, team: Searcher, text: Any, function: Function, args: tuple[Any, ...], out: Items
) -> None:
    out[row] = function(row, team, text, *args)
