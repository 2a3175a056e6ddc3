"""Functions from a value to its histogram bin, or to -1 if it has none.

Bin k holds `edges[k] <= value < edges[k + 1]`; the last bin holds its upper edge too.
"""

import numpy as np

from ..runtime.language.core import Items, Scalar, struct, type_of
from .operators import less
from .search import upper_bound


@struct
class EvenBins:
    """Scales the value, and looks at the edges only if rounding could have crossed one.

    Scaling is monotonic and takes each edge to within `margin` of its number. So a value
    whose scaled fraction is further than that from a whole number lies between two edges.
    Edges are computed rather than stored, so that a launch need not wait for an upload.
    """

    low: Scalar
    high: Scalar
    scale: Scalar
    margin: Scalar
    one_less_margin: Scalar
    start: Scalar
    step: Scalar
    last: int

    def edge(self, k: np.int32) -> Scalar:
        """Return the lower edge of bin `k`."""
        return type_of(self.low)(type_of(self.step)(k) * self.step + self.start)

    def __call__(self, item: Scalar) -> np.int32:
        value = type_of(self.low)(item)
        if not ((value >= self.low) & (value <= self.high)):
            return np.int32(-1)
        scaled = (value - self.low) * self.scale
        guess = np.int32(scaled)
        fraction = scaled - type_of(scaled)(guess)
        if (fraction > self.margin) & (fraction < self.one_less_margin):
            return guess
        last = np.int32(self.last)
        guess = min(guess, last)
        if value < self.edge(guess):
            return guess - 1
        return guess + 1 if guess < last and value >= self.edge(guess + 1) else guess


@struct
class EvenEdges:
    """The edges of even bins."""

    bins: EvenBins

    def __getitem__(self, k: int) -> Scalar:
        return self.bins.edge(np.int32(k)) if k <= self.bins.last else self.bins.high


@struct
class SearchedBins:
    """Finds the bin by binary search."""

    edges: Items
    bins: int

    def __call__(self, item: Scalar) -> np.int32:
        value = type_of(self.edges[0])(item)
        if not value <= self.edges[self.bins]:
            return np.int32(-1)
        return np.int32(upper_bound(self.edges, self.bins, value, less) - 1)


@struct
class Within:
    """Tests a range exactly, for integers too large to survive conversion to the edges' type."""

    bin_of: EvenBins | SearchedBins
    low: Scalar
    high: Scalar

    def __call__(self, item: Scalar) -> np.int32:
        return self.bin_of(item) if self.low <= item <= self.high else np.int32(-1)


@struct
class ByChannel:
    """Gives each of the interleaved channels its own `bins` bins."""

    ids: Items
    channels: int
    bins: np.int32

    def __getitem__(self, i: int) -> np.int32:
        at = self.ids[i]
        return at if at < 0 else at + np.int32(i % self.channels) * self.bins
