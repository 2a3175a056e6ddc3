"""Joins: of two whole sides, or of batches with a right side that is built once."""

from collections.abc import Callable
from functools import partial

from ...plan.interning import Name
from ...plan.nodes import Join, Pick, SemiJoin
from ...table.columns.filter import Selection
from ...table.columns.layouts import Column, FixedColumn
from ...table.join.built_side import BuiltSide
from ...table.join.join import Joining, Keyed, join
from ...table.join.pairing import Pairs, Rows
from ..batch import Batch, Maker, Operator

_LOPSIDED = 32  # With this many left rows for each right one, most may have no partner.
_ONE_BATCH = 1 << 16


def join_whole(step: Join, right: Batch) -> Operator:
    """Return the operator that joins all left rows. The smaller side becomes the table."""

    is_plain = step.joining == Joining() and len(step.keys) == 1 and not right.space.on_gpu

    def apply(left: Batch) -> Batch:
        if is_plain and left.size > _LOPSIDED * right.size:
            return join_batches(step, right, left.size)(left)
        sides = (
            _keyed(step, left, 0, is_probe=left.size >= right.size),
            _keyed(step, right, 1, is_probe=left.size < right.size),
        )
        return _paired(step, left, right, join(*sides, step.joining, left.space, step.row_bytes))

    return apply


def join_batches(step: Join, right: Batch, left_rows: float) -> Operator:
    """Return the operator that joins a batch of about so many left rows in all."""
    if step.joining.refuses_balance and left_rows < _ONE_BATCH:  # Only a whole side can tell.
        return lambda left: join_whole(step, right.view(right.names))(left)
    built = BuiltSide(_keyed(step, right, 1), step.joining, right.space, int(left_rows))

    def apply(left: Batch) -> Batch:
        if kept := built.candidates(_keyed(step, left, 0, is_probe=True)):
            left = left.map(kept.size, kept.apply)
        pairs = built.pair(_keyed(step, left, 0, is_probe=True), step.row_bytes)
        return _paired(step, left, right.view(right.names), pairs)

    return apply


def semi_join_whole(step: SemiJoin, right: Batch) -> Operator:
    """Return the operator that keeps left rows by whether they have a partner."""

    def apply(left: Batch) -> Batch:
        if left.size >= right.size:
            return semi_join_batches(step, right, left.size)(left)
        joining = Joining("left_anti" if step.is_anti else "left_semi", equality=step.equality)
        pairs = join(_keyed(step, left, 0), _keyed(step, right, 1), joining, left.space)
        return left if pairs.left.rows is None else left.map(pairs.size, pairs.left.take)

    return apply


def semi_join_batches(step: SemiJoin, right: Batch, left_rows: float) -> Operator:
    """As `semi_join_whole`, for a batch of about so many left rows in all."""
    joining = Joining(equality=step.equality)
    built = BuiltSide(_keyed(step, right, 1), joining, right.space, int(left_rows))

    def apply(left: Batch) -> Batch:
        keyed = _keyed(step, left, 0, is_probe=True)
        kept = Selection(built.have_partners(keyed, not step.is_anti))
        return left if kept.size == left.size else left.map(kept.size, kept.apply)

    return apply


def _keyed(step: Join | SemiJoin, batch: Batch, side: int, *, is_probe: bool = False) -> Keyed:
    """A probe reads each key once and in order, so a GPU may as well filter or compute it then."""
    read = batch.peek if is_probe and batch.space.on_gpu else batch.read
    return Keyed([read(pair[side]) for pair in step.keys], batch.size)


def _paired(step: Join, left: Batch, right: Batch, pairs: Pairs) -> Batch:
    sides = {"left": _at(left, pairs.left), "right": _at(right, pairs.right)}

    def make(pick: Pick) -> Column:
        if pick.side == "either":
            return pairs.either(left.read(pick.name), right.read(pick.other))
        if pick.side == "sides":
            return FixedColumn(pairs.sides(left.space))
        assert pairs.places is not None
        return FixedColumn(pairs.places)

    makers = {
        name: sides[pick.side](pick.name) if pick.side in sides else partial(make, pick)
        for name, pick in step.columns.items()
    }
    return Batch(left.space, pairs.size, makers)


def _at(side: Batch, rows: Rows) -> Callable[[Name], Maker]:
    """Return what gives the maker of a side's column at the join's rows."""
    if rows.rows is None:
        return side.maker
    if rows.has_gaps:
        return lambda name: lambda: rows.take(side.release(name))
    return side.map(len(rows.rows), rows.take).maker
