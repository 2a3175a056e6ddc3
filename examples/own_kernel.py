"""Write a GPU kernel from the block collectives: the median and spread of each row of a matrix.

One block takes one row, sorts it in shared memory, and never writes the sorted row out.
It needs a GPU.
"""

import numpy as np

import gpuops
from gpuops import block, simt
from gpuops.language import local_array, unrolled

THREADS, PER_THREAD = 128, 8
WIDTH = THREADS * PER_THREAD


def as_is(key):
    """Unsigned keys are their own order."""
    return key


def widen(a, b):
    """Join two (lowest, highest) pairs."""
    return min(a[0], b[0]), max(a[1], b[1])


@gpuops.kernel(threads=THREADS)
def summarise_rows(matrix, medians, spreads):
    """Find the upper median of this block's row, and its highest value less its lowest."""
    row = simt.block_index()
    items = local_array(PER_THREAD, np.uint32)
    block.load(items, matrix, np.int64(row) * WIDTH, WIDTH)

    extremes = items[0], items[0]
    for j in unrolled(PER_THREAD):
        extremes = widen(extremes, (items[j], items[j]))
    lowest, highest = block.reduce(extremes, widen)

    block.radix_sort(items, as_is)
    for j in unrolled(PER_THREAD):
        if block.position(PER_THREAD, j) == WIDTH // 2:
            medians[row], spreads[row] = items[j], highest - lowest


def main() -> None:
    """Summarise some random latencies, and check the result against NumPy."""
    latencies = np.random.default_rng(0).lognormal(9, 1, (50, WIDTH)).astype(np.uint32)
    medians, spreads = np.empty((2, len(latencies)), np.uint32)
    summarise_rows[len(latencies)](latencies, medians, spreads)

    np.testing.assert_array_equal(medians, np.sort(latencies)[:, WIDTH // 2])
    np.testing.assert_array_equal(spreads, np.ptp(latencies, axis=1))
    print(f"medians {medians[:5]}, spreads {spreads[:5]}: the same as NumPy's")


if __name__ == "__main__":
    main()
