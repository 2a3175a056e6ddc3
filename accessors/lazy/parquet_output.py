"""Writing a Parquet file that is never seen half done."""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any

import pyarrow as pa


def write_parquet(table: pa.Table, path: str | os.PathLike[str], **options: Any) -> None:
    """Write a table beside `path`, and move it there once all of it is on disk."""
    import pyarrow.parquet as pq

    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a file")
    # Readers of a folder skip names that start with a dot.
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            pq.write_table(table, file, **options)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
