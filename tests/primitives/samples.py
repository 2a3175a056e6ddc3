"""Seeded inputs, and NumPy's answers for them."""

import itertools

import numpy as np

TILES = (32, 256, 1024, 2048, 4096, 8192)


def sizes(backend):
    """Sizes on either side of each tile, and some that take many tiles and many CPU tasks."""
    if backend == "emulator":
        return [0, 1, 33, 1023, 4096, 8193, 20_001]
    edges = [*TILES, 3 * 4096, 2 * 8192, 1 << 16, 1 << 17]
    return [0, 1, 2, *(edge + step for edge in edges for step in (-1, 0, 1)), 300_007]


def large(backend):
    return 20_001 if backend == "emulator" else 600_011


def draw(dtype, size, seed=0):
    """Values from all over a dtype's range, with repeats and its awkward values among them."""
    rng, dtype = np.random.default_rng([seed, size]), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(size) < 0.5
    values = rng.integers(0, 256, size * dtype.itemsize, np.uint8).view(dtype)
    if dtype.kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        awkward = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, tiny, -tiny], dtype)
    else:
        limits = np.iinfo(np.int64 if dtype.kind in "mM" else dtype)
        awkward = np.array([limits.min, limits.min + 1, 0, limits.max], limits.dtype).view(dtype)
    chosen = rng.random(size) < 0.2
    values[chosen] = rng.choice(awkward, chosen.sum())
    return values


def small_integers(size, high=100, seed=0):
    return np.random.default_rng([seed, size]).integers(0, high, size)


def run_keys(size, mean_length):
    """Runs of about this length, whose keys come back again later."""
    return np.cumsum(small_integers(size, mean_length, seed=1) == 0) % 3


def offsets_for(size, segments):
    """Random segments, with an empty one at each end."""
    cuts = np.sort(small_integers(segments, size + 1, seed=2))
    return np.concatenate([[0, 0], cuts, [size, size]])


def starts_of(keys):
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)])


def pieces(values, offsets):
    return [values[start:stop] for start, stop in itertools.pairwise(offsets)]


def stable_order(keys, descending=False):
    """The rows of a stable sort that leaves NaN and NaT last in both directions."""
    ranks = np.unique(keys, return_inverse=True)[1]
    return np.lexsort((-ranks if descending else ranks, keys != keys))


def assert_same(got, expected):
    """Equal dtypes and values, zeros of the same sign, and NaN in the same places."""
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
        return
    np.testing.assert_array_equal(got, expected, strict=True)
    if expected.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(got)[zeros], np.signbit(expected)[zeros])


def compose(f, g):
    """Apply one map `x * a + b` after another: associative, but not commutative."""
    return f[0] * g[0], f[1] * g[0] + g[1]


def maps(size):
    return draw("u8", size, seed=3) | 1, draw("u8", size, seed=4)


def composed(scales, shifts):
    """Each prefix of the maps composed in order, by a plain loop."""
    steps = zip(scales.tolist(), shifts.tolist(), strict=True)
    totals = itertools.accumulate(steps, lambda f, g: tuple(v % 2**64 for v in compose(f, g)))
    return tuple(np.array(list(totals), np.uint64).reshape(-1, 2).T)
