"""The pandas methods that run natively, one file for each family. Importing one registers it."""

from . import (
    aggregating,
    counting,
    deduplicating,
    filtering,
    grouping,
    matching,
    missing,
    ordering,
    querying,
    sorting,
)

__all__ = [
    "aggregating",
    "counting",
    "deduplicating",
    "filtering",
    "grouping",
    "matching",
    "missing",
    "ordering",
    "querying",
    "sorting",
]
