"""The pandas methods that run natively, one file for each family. Importing one registers it."""

from . import (
    aggregating,
    counting,
    cumulative,
    deduplicating,
    filtering,
    group_rows,
    grouping,
    matching,
    missing,
    ordering,
    querying,
    ranking,
    rolling,
    shifting,
    sorting,
    transforming,
)

__all__ = [
    "aggregating",
    "counting",
    "cumulative",
    "deduplicating",
    "filtering",
    "group_rows",
    "grouping",
    "matching",
    "missing",
    "ordering",
    "querying",
    "ranking",
    "rolling",
    "shifting",
    "sorting",
    "transforming",
]
