"""The pandas methods that run natively, one file for each family. Importing one registers it."""

from . import aggregating, filtering, grouping, querying, sorting

__all__ = ["aggregating", "filtering", "grouping", "querying", "sorting"]
