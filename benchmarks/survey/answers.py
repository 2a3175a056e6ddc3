"""Compare an answer of gpuops with that of pandas, pyarrow or NumPy."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..harness import WrongAnswerError

_TOLERANCE = 1e-7  # pandas' own rolling spreads drift by 5e-9 over 2M rows.
_COMPARED_ROWS = 2000  # Evenly spaced, so that the check takes less time than the call.

Digest = list[tuple[int, pd.DataFrame]]  # The length of each part, and rows from all over it.


def digest(answer: Any) -> Digest:
    """Return what is compared of an answer, so that its memory can be reused."""
    return [_spread(part) for part in (answer if isinstance(answer, tuple) else [answer])]


def require_same(ours: Digest, theirs: Digest, *, is_ordered: bool) -> None:
    """Raise WrongAnswerError unless the lengths agree, and the rows too if they have one order."""
    for (our_length, our_rows), (length, rows) in zip(ours, theirs, strict=is_ordered):
        if our_length != length:
            raise WrongAnswerError(f"{our_length} rows, not {length}")
        try:
            if is_ordered:
                pd.testing.assert_frame_equal(
                    our_rows,
                    rows,
                    check_dtype=False,
                    check_index_type=False,
                    rtol=_TOLERANCE,
                    atol=_TOLERANCE,
                )
        except AssertionError as difference:
            raise WrongAnswerError(str(difference)) from None


def _spread(answer: Any) -> tuple[int, pd.DataFrame]:
    if isinstance(answer, pa.Scalar | str) or not hasattr(answer, "__len__"):
        answer = pd.Series([answer.as_py() if isinstance(answer, pa.Scalar) else answer])
    if isinstance(answer, pa.Array | pa.ChunkedArray):
        is_encoded = pa.types.is_run_end_encoded(answer.type)
        answer = pa.table({"values": pa.compute.run_end_decode(answer) if is_encoded else answer})
    rows = answer.take(np.arange(0, len(answer), len(answer) // _COMPARED_ROWS + 1))
    return len(answer), rows.to_pandas() if isinstance(rows, pa.Table) else pd.DataFrame(rows)
