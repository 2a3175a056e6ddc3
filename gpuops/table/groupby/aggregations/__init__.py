"""Every `Aggregation` that a file of this folder defines."""

import importlib
import pkgutil

from ...specs import Reduction
from ..definition import Aggregation

AGGREGATIONS = {
    each.name: each
    for module in pkgutil.iter_modules(__path__)
    for each in vars(importlib.import_module(f".{module.name}", __name__)).values()
    if isinstance(each, Aggregation)
}
IN_PANDAS = {way.name: (each, way) for each in AGGREGATIONS.values() for way in each.pandas}
IN_ARROW = {way.name: (each, way) for each in AGGREGATIONS.values() for way in each.arrow}


def aggregation_of(how: Reduction) -> Aggregation:
    """Return the record of a reduction's kind."""
    if how.kind not in AGGREGATIONS:
        raise ValueError(f"unknown reduction {how.kind!r}")
    return AGGREGATIONS[how.kind]
