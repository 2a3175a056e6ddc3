"""TPC-H's queries with its validation parameters, as a user of pandas would write them.

Each takes the tables that its parameters name, as DataFrames or as pipelines, and changes none.
Choosing the columns to read and the order of the joins is left to the planner.
"""

from . import flat, nested  # noqa: F401 (registers them)
from .shared import REGISTERED

QUERIES = {f"q{number}": REGISTERED[f"q{number}"] for number in range(1, 23)}
