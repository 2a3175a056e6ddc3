import numpy as np
import pytest

import gpuops
from gpuops import simt
from gpuops.block.look_back import LookBack, claim_tile, status_size

pytestmark = [pytest.mark.emulated, pytest.mark.gpu_only]


def extend(earlier, later):
    """Join two spans of tiles, (first, last, contiguous). Any other order breaks contiguity."""
    return earlier[0], later[1], earlier[2] & later[2] & (earlier[1] + 1 == later[0])


@gpuops.kernel(threads=64)
def spans_before(status, out):
    tile = claim_tile(status)
    before = LookBack(status, tile).total_before((tile, tile, tile == tile), extend)
    if simt.thread_index() == 63:
        out[tile] = before


@pytest.mark.parametrize("tiles", [2, 32, 33, 130, 1200, 34_000])
def test_every_earlier_tile_is_combined_once_and_in_order(tiles):
    out = np.zeros(tiles, np.dtype("u4,u4,?", align=True))
    spans_before[tiles](np.zeros(status_size(tiles, out.dtype), np.uint64), out)
    assert out[1:].tolist() == [(0, tile, True) for tile in range(tiles - 1)]
