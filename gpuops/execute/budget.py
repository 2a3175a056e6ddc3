"""How much data a space has room to work on."""

import math

from ..runtime.memory.spaces import Space

# Device memory at a step's peak, over that of its input.
WORKING_SET = 4
# What a scan may hold in host memory that it could do without, so that its memory stays flat.
_HOST_SPARE_BYTES = 256 << 20


def room_in(space: Space) -> float:
    """Return the most bytes that a space has room to work on. Asking a GPU is slow."""
    return space.available_bytes() / WORKING_SET if space.on_gpu else math.inf


def spare_bytes(space: Space) -> float:
    """Return the most bytes of one batch, or of rows that are held to save reading them again."""
    return room_in(space) / 2 if space.on_gpu else _HOST_SPARE_BYTES
