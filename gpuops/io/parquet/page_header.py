"""The numbers in one page's header. This is kernel code."""

import numpy as np

from ...runtime.language.core import Items, Scalar, device, struct, unrolled
from .footer import FALSE, I32, STRUCT
from .thrift import walk

# The header's own fields have their Thrift numbers. Those of the struct inside it, of which each
# kind of page has its own, follow from `INNER` on. `INNER` itself holds that struct's number.
TYPE, UNCOMPRESSED_SIZE, COMPRESSED_SIZE, CRC = 1, 2, 3, 4
INNER, HEADER_FIELDS = 8, 16
ABSENT = -(1 << 40)


@device
def read_header(data: Items, at: Scalar, end: Scalar, fields: Items) -> Scalar:
    """Fill in a header's int32 and bool fields. Return where it ends, or -1 if it is damaged."""
    for k in unrolled(HEADER_FIELDS):
        fields[k] = ABSENT
    return walk(data, at, end, _Fields(fields))


@struct
class _Fields:
    fields: Items

    def __call__(self, path: int, kind: int, value: int, _: int) -> None:
        outer, number = path >> 8, path & 255
        if kind == STRUCT and outer == 0 and number <= INNER:
            self.fields[INNER] = number
        elif (kind == I32 or kind <= FALSE) and 0 <= outer <= INNER and 0 < number < INNER:
            self.fields[number + (INNER if outer else 0)] = np.int32(value)
