"""The rows between two steps of a running plan: all of them, or a part."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ..plan.interning import Name
from ..runtime.memory.spaces import Array, Space
from ..table.columns.computed import Computed, stored
from ..table.columns.gather import gather, gather_together, suits_gathering_together
from ..table.columns.layouts import Column, FixedColumn, Loaded, RowNumbers
from ..table.columns.loading import load

Maker = Callable[[], Column]
Move = Callable[[Column], Column]


class Batch:
    """Named columns of one length, each made only when a later step asks for it.

    So a column that nothing reads is never uploaded, and payload passes through the whole plan
    one column at a time. However many steps move its rows, it is gathered once.
    """

    def __init__(self, space: Space, size: int, makers: Mapping[Name, Maker]):
        self.space = space
        self.size = size
        self._makers = makers
        self._kept: dict[Name, Loaded] = {}

    @property
    def names(self) -> tuple[Name, ...]:
        """The columns that can be asked for."""
        return tuple(self._makers)

    @classmethod
    def of(cls, space: Space, size: int, columns: Mapping[Name, Column]) -> Batch:
        """Return the batch of columns that are at hand, loaded or not."""
        return cls(space, size, _AtHand(columns))

    def read(self, name: Name) -> Loaded:
        """Return a column, and keep it for the next step that asks."""
        return stored(self.peek(name))

    def peek(self, name: Name) -> Loaded:
        """`read` a column, but leave it to be computed inside the kernel that uses it."""
        if name not in self._kept:
            column = self._makers[name]()
            self._kept[name] = column if isinstance(column, Computed) else load(column, self.space)
        return self._kept[name]

    def keep(self, name: Name, column: Loaded) -> None:
        """Hold a column that is at hand already, so that it need not be made."""
        self._kept[name] = column

    def release(self, name: Name) -> Column:
        """Return a column, loaded or not, and let go of it."""
        return stored(self._hand_over(name))

    def release_each(self, names: Sequence[Name]) -> list[Column]:
        """`release` several columns. A GPU gathers those that were shuffled faster together."""
        made: dict[Name, Column] = {}
        waiting: dict[_Route, dict[Name, Any]] = {}
        for name in names:
            make = self.maker(name)
            if type(make) is not _Moved or (rows := make.route.shuffled_rows) is None:
                made[name] = stored(make())
            elif suits_gathering_together(column := make.start(), rows):
                waiting.setdefault(make.route, {})[name] = column
            else:
                made[name] = stored(make.route.apply(column))
        for route, columns in waiting.items():
            assert route.shuffled_rows is not None
            found = gather_together(list(columns.values()), route.shuffled_rows)
            made.update(zip(columns, found, strict=True))
        return [made[name] for name in names]

    def maker(self, name: Name) -> Maker:
        """Return what a later batch calls to take over a column."""
        make = self._makers[name]
        is_pending = isinstance(make, _Moved) and name not in self._kept
        return make if is_pending else partial(self._hand_over, name)

    def map(self, size: int, move: Move, *, shuffles: bool = False) -> Batch:
        """Return the batch of `size` rows in which `move` has picked the rows of every column."""
        routes: dict[_Route | None, _Route] = {}
        makers: dict[Name, Maker] = {}
        for name in self._makers:
            make = self.maker(name)
            start, before = (make.start, make.route) if type(make) is _Moved else (make, None)
            if before not in routes:
                routes[before] = _Route(before, self.size, size, move, shuffles)
            makers[name] = _Moved(start, routes[before])
        return Batch(self.space, size, makers)

    def view(self, kept: Iterable[Name]) -> Batch:
        """Return the same rows for one of several readers. The `kept` columns are made once."""
        makers = {name: self.maker(name) for name in self.names}
        return Batch(self.space, self.size, makers | {n: partial(self.peek, n) for n in kept})

    def made(self, names: Iterable[Name]) -> Batch:
        """Make these columns now, which lets go of the steps before."""
        return Batch.of(self.space, self.size, {name: self.release(name) for name in names})

    def _hand_over(self, name: Name) -> Column:
        return self._kept.pop(name) if name in self._kept else self._makers[name]()


Operator = Callable[[Batch], Batch]


@dataclass(eq=False, slots=True)
class _AtHand(Mapping[Name, Maker]):
    """The makers of columns that exist. Thousands of closures would busy Python's collector."""

    columns: Mapping[Name, Column]

    def __getitem__(self, name: Name) -> Maker:
        return partial(self.columns.__getitem__, name)

    def __iter__(self) -> Iterator[Name]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)


@dataclass(eq=False)
class _Route:
    """A move that makes `size` rows into `kept` ones, after the moves `before` it."""

    before: _Route | None
    size: int
    kept: int
    move: Move
    shuffles: bool

    @cached_property
    def rows(self) -> Column:
        """Where each row was before the first move."""
        return self.move(RowNumbers(self.size) if self.before is None else self.before.rows)

    @property
    def shuffled_rows(self) -> Array | None:
        """Those rows, if the last move has left them in no order and none comes from nowhere."""
        rows = self.rows if self.shuffles else None
        return rows.values if isinstance(rows, FixedColumn) and rows.validity is None else None

    def apply(self, column: Column) -> Column:
        """Make all the moves. A `Computed` column that loses rows is computed only at the rest."""
        is_pending = isinstance(column, Computed) and column.is_pending and self.kept < len(column)
        if not is_pending:
            column = stored(column)
            if self.before is None:
                return self.move(column)
        rows = self.rows
        if not isinstance(rows, FixedColumn) or rows.validity is not None:
            # Some rows come from nowhere, as in a join.
            return self.move(stored(column) if self.before is None else self.before.apply(column))
        if isinstance(column, Computed):
            return column.at(rows.values)
        return gather(column, rows.values)


@dataclass(eq=False, slots=True)
class _Moved:
    """A column that no step has read since `start` would have made it."""

    start: Maker
    route: _Route

    def __call__(self) -> Column:
        return self.route.apply(self.start())
