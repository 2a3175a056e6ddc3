"""Inputs for the primitives' benchmark, made on the GPU and the same on every run."""

import cupy
import numpy as np

DISTRIBUTIONS = ("random", "narrow", "skewed", "sorted", "equal")
NARROW_LIMIT = 1_000_000
LONGEST_SEGMENT = 20_000_000

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def random_words(size: int, seed: int) -> cupy.ndarray:
    """Draw uint64 words from the SplitMix64 generator."""
    words = cupy.arange(size, dtype=np.uint64)
    words += np.uint64(seed << 40)
    words *= _GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    return words


def one_in(chances: int, size: int) -> cupy.ndarray:
    """Draw flags that are true once in `chances`."""
    return random_words(size, seed=1) % np.uint64(chances) == np.uint64(0)


def keys(dtype: type, size: int, distribution: str, seed: int = 2) -> cupy.ndarray:
    """Draw keys. Random integers use all of their bits, and floats lie in [0, 1)."""
    words = random_words(size, seed)
    if distribution == "narrow":
        words %= np.uint64(NARROW_LIMIT)
    elif distribution == "skewed":
        # Zipf's law with exponent 1.2, its ranks then scattered over the whole range.
        uniform = _from_words(words, np.float64) + 2.0**-53
        words = cupy.minimum(uniform**-5.0, 2.0**62).astype(np.uint64) * _GOLDEN
    elif distribution == "equal":
        words.fill(_GOLDEN)
    drawn = _from_words(words, dtype)
    if distribution == "sorted":
        drawn.sort()
    return drawn


def runs(size: int, mean_length: int) -> cupy.ndarray:
    """Make int64 keys in runs of random length."""
    return cupy.cumsum(one_in(mean_length, size).astype(np.int64))


def uniform_offsets(size: int, mean_length: int) -> cupy.ndarray:
    """Cut `size` items into segments at uniformly random points."""
    segments = max(size // mean_length, 1)
    offsets = (random_words(segments + 1, seed=3) % np.uint64(size + 1)).astype(np.int64)
    offsets[:1].fill(0)
    offsets[-1:].fill(size)
    offsets.sort()
    return offsets


def pareto_offsets(size: int) -> cupy.ndarray:
    """Cut `size` items into segments whose lengths follow Pareto's law with shape 0.9."""
    longest = min(LONGEST_SEGMENT, size // 5)
    lengths = np.minimum(np.random.default_rng(4).pareto(0.9, size // 10 + 1) + 1, longest)
    # The longest segment decides much of the time, so its length is not left to chance.
    lengths[len(lengths) // 100] = longest
    ends = np.cumsum(lengths.astype(np.int64))
    return cupy.asarray(np.concatenate([[0], ends[ends < size], [size]]))


def _from_words(words: cupy.ndarray, dtype: type) -> cupy.ndarray:
    if np.dtype(dtype).kind != "f":
        return words.astype(dtype, copy=False)
    steps = 2 ** (np.finfo(dtype).nmant + 1)
    return (words % np.uint64(steps)).astype(dtype) * dtype(1 / steps)
