"""Join: which row of each table makes each row of the result. The caller gathers the columns.

One side leads: its rows come in their order, each with its partners from the other side in theirs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np

from ...device import unchecked
from ...device.hash_table import id_dtype
from ...runtime.errors import UnsupportedError
from ...runtime.memory.spaces import Space
from ..columns.gather import gather
from ..columns.layouts import Loaded
from ..keys.matching import Matches, concatenate, match
from ..sort.sort import sort
from ..specs import Equality, Ordering
from .pairing import (
    Pairs,
    Partners,
    Rows,
    filtered,
    is_whole,
    no_rows,
    paired,
    strays_among,
    with_strays,
)

Kind = Literal[
    "inner", "left", "right", "outer", "left_semi", "right_semi", "left_anti", "right_anti"
]


@dataclass(frozen=True)
class Joining:
    """How the rows of two tables pair up.

    Attributes:
        kind: The right side leads if the kind names it. "outer" ends with the right rows that
            have no partner. A semi join keeps each leading row that has a partner, once, an anti
            join each that has none; in both the other side's columns are all missing.
        sort: Whether the leading rows are first sorted by their keys.
        missing_matches: Whether a missing key is the partner of a missing key, or of nothing.
        equality: Which float keys are the same.
        missing_first: For each key, whether its missing rows sort first. By default none do.
        refuses_balance: Whether to raise UnsupportedError if the leading rows that are repeated
            just make up for those that are dropped. pandas 3.0 shuffles such a result.
    """

    kind: Kind = "inner"
    sort: bool = False
    missing_matches: bool = True
    equality: Equality = Equality.VALUE
    missing_first: tuple[bool, ...] = ()
    refuses_balance: bool = False


class Keyed(NamedTuple):
    """The key columns of a table, and its number of rows. With no keys all rows are partners."""

    keys: Sequence[Loaded]
    size: int


def join(left: Keyed, right: Keyed, joining: Joining, space: Space, row_bytes: int = 0) -> Pairs:
    """Pair the rows of two tables, whose keys have the same types.

    Raises:
        MemoryError: If there is no room for the result, at `row_bytes` a row.
    """
    is_turned = joining.kind.startswith("right")
    leading, other = (right, left) if is_turned else (left, right)
    matches, other_matches = _match(leading, other, joining, space)
    partners = Partners(other_matches.rows, min(left.size, right.size), other_matches.are_own)

    keys, strays, order = leading.keys, None, None
    if joining.kind == "outer":
        strays = strays_among(other_matches.rows, matches.rows, partners.ids)
        ids = space.concatenate([matches.rows, no_rows(len(strays), space)])
        matches = Matches(ids, matches.has_gaps or len(strays) > 0)
        if joining.sort:
            keys = [
                concatenate(a, gather(b, strays)) for a, b in zip(keys, other.keys, strict=True)
            ]
    if joining.sort and keys and len(matches.rows):
        firsts = zip_longest(keys, joining.missing_first, fillvalue=False)
        order, _ = sort([(key, Ordering(missing_first=first)) for key, first in firsts])  # type: ignore[misc]
        matches = matches._replace(rows=unchecked.gather(matches.rows, order))

    if joining.kind.endswith(("semi", "anti")):
        pairs = filtered(matches.rows, partners, joining.kind.endswith("anti"))
    else:
        pairs = paired(matches, partners, joining.kind != "inner", row_bytes)
    may_balance = pairs.size == leading.size and pairs.left.rows is not None
    if joining.refuses_balance and may_balance and not is_whole(pairs.left):
        raise UnsupportedError("as many rows as the left side has, though some of those repeat")
    if order is not None:
        rows = order if pairs.left.rows is None else unchecked.gather(order, pairs.left.rows)
        pairs = replace(pairs, left=Rows(rows))
    if strays is not None and len(strays):
        pairs = with_strays(pairs, strays, leading.size)
    if pairs.size == other.size and is_whole(pairs.right):
        pairs = replace(pairs, right=Rows(None))
    return replace(pairs, left=pairs.right, right=pairs.left) if is_turned else pairs


def has_repeats(keys: Sequence[Loaded], equality: Equality = Equality.VALUE) -> bool:
    """Return whether any two rows have the same keys, missing ones included."""
    size = len(keys[0])
    if size == 0:
        return False
    one_row = keys[0].space.zeros(1, np.int64)
    own, _ = match(keys, [gather(key, one_row) for key in keys], equality, missing_matches=True)
    return not own.are_own


def _match(a: Keyed, b: Keyed, joining: Joining, space: Space) -> tuple[Matches, Matches]:
    """Match both tables against the smaller, or `b` if they are level."""
    if a.size == 0 or b.size == 0:
        of_a, of_b = no_rows(a.size, space), no_rows(b.size, space)
        return Matches(of_a, a.size > 0), Matches(of_b, True, are_own=b.size == 0)
    if not a.keys:
        of_a, of_b = space.zeros(a.size, np.int64), space.zeros(b.size, np.int64)
        return Matches(of_a, False), Matches(of_b, False, are_own=b.size == 1)
    if a.size < b.size:
        return match(a.keys, b.keys, joining.equality, joining.missing_matches)
    # An outer join adds rows of its own to the matches of `a`.
    dtype = np.int64 if joining.kind == "outer" else id_dtype(b.size)
    return match(b.keys, a.keys, joining.equality, joining.missing_matches, dtype)[::-1]
