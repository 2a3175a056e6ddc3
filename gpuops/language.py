"""What kernel code can use besides plain Python: the public names of `runtime.language`."""

from .runtime.language.core import (
    advance,
    bit_width,
    bitcast,
    choose,
    device,
    item_type,
    leading_zeros,
    local_array,
    popcount,
    static,
    struct,
    trailing_zeros,
    type_of,
    unrolled,
)

__all__ = [
    "advance",
    "bit_width",
    "bitcast",
    "choose",
    "device",
    "item_type",
    "leading_zeros",
    "local_array",
    "popcount",
    "static",
    "struct",
    "trailing_zeros",
    "type_of",
    "unrolled",
]
