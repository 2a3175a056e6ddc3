"""`df[mask]` and `df.loc[mask]`.

The methods that pandas has for masks are routed, so that other uses of brackets cost nothing more.
"""

from typing import Any

import pandas as pd

from ...dispatch.thresholds import Gain
from .. import internals
from . import patches
from .calls import loaded, refuse
from .wrappers import Route, patch_method


def patch() -> None:
    """Route the three ways in which pandas keeps rows by a mask."""
    fewest = patches.fewest(Gain.THIN.rows)

    def is_large(obj: Any) -> bool:
        return type(obj) in (pd.DataFrame, pd.Series) and len(obj.index) >= fewest

    of_frames, of_series, of_loc = internals.mask_methods()
    for home, name in of_frames, of_series:
        route = Route(f"{home.__name__}[mask]", lambda args, _: len(args[0]), _filter, True)
        patch_method(home, name, route, is_large)
    patch_method(
        *of_loc, Route("loc[mask]", _located_rows, _locate, True), lambda loc: is_large(loc.obj)
    )


def _filter(obj: Any, mask: Any) -> Any:
    if not loaded("methods.filtering").is_mask(mask):
        refuse("[mask]", "a mask of this kind")
    return loaded("eager").Accessor(obj).filter(mask)


def _located_rows(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int | None:
    return len(args[0].obj) if (args[2:] or [kwargs["axis"]])[0] == 0 else None


def _locate(loc: Any, mask: Any, axis: int) -> Any:
    if getattr(loc.obj.index, "freq", None) is not None:
        refuse("loc[mask]", "an index with a frequency")
    return _filter(loc.obj, mask)
