"""Write docs/native.md from the records of what runs natively: `python -m tests.native_tables`."""

import inspect
import re
from pathlib import Path

import pyarrow.compute as pc

from gpuops.accessors import compute
from gpuops.accessors.compute.reductions import FUNCTIONS as ARROW_AGGREGATES
from gpuops.accessors.compute.reductions import LISTING
from gpuops.accessors.pandas import methods, pipelines  # noqa: F401 (these fill the registry)
from gpuops.accessors.pandas.expressions.functions import FUNCTIONS, PROPERTIES
from gpuops.accessors.pandas.registry import EXPONENTIAL, GROUPS, METHODS, ROLLING, STEPS
from gpuops.table.groupby.aggregations import AGGREGATIONS
from gpuops.table.groupby.definition import ENGINE

PAGE = Path(__file__).parent.parent / "docs" / "native.md"
OF_COLUMNS = {*FUNCTIONS, *PROPERTIES}
RECEIVERS = {
    "a DataFrame": ("DataFrame",),
    "a Series": ("Series",),
    "`groupby`": GROUPS,
    "`resample`": ("Resampler",),
    "`rolling`, `expanding`": ROLLING,
    "`ewm`": EXPONENTIAL,
}
# A name belongs to the first family whose pattern it matches.
ARROW_FAMILIES = {
    "sorting": r"sort|_k_unstable|^rank",
    "selecting and joining": r"^(filter|take|drop_null|indices_nonzero|is_in|index_in|join)$",
    "encoding": r"unique|value_counts|_encode|_decode",
    "running totals": r"^cumulative_",
    "[patterns](patterns.md)": r"substring|regex|_like",
    "[strings](strings.md)": r"^utf8_|^string_|_with$",
    "times": r"_temporal$|^(year|quarter|month|day|day_of_year|hour|minute|second)$",
    "aggregating": "|".join(f"^{n}$" for n in (*ARROW_AGGREGATES, "quantile", "group_by")),
    "others": "",
}
TEXT = """\
# What runs natively

<!-- `python -m tests.native_tables` writes this page from the code. Do not edit it by hand. -->

These are all the names that gpuops has a version of. A call runs natively if the linked pages
allow its arguments and dtypes, and if it is
[large enough to gain](pandas.md#when-pandas-does-the-work).

## Methods

[The pandas accessor](pandas.md#what-runs-natively) has their arguments and dtypes. A Series also
has the [functions of a column](#functions-of-a-column).

{methods}

`gpuops.accessors` has its own version of these functions of pandas: {functions}.

Besides the operators, these are native only as [steps of a pipeline](pipelines.md#steps): {steps}.

## Functions of a column

These are native on a Series, and in pipelines, queries, `pd.col` and lambdas. The pages on
[strings](strings.md), [regular expressions](patterns.md) and [times and values](values.md) say
for which arguments and dtypes.

{of_columns}

## Aggregations

A pandas name is a method of a groupby, and a name that `agg` and `transform` take. An Arrow name
is one that `group_by(...).aggregate` takes. An aggregation that merges can work through a scan
one batch at a time.

{aggregations}

Arrow's `aggregate` also takes {arrow_aggregates}.

## Arrow

These are the functions that [`gpuops.accessors.compute`](arrow.md) does not leave to pyarrow.

{arrow}
"""


def listed(names):
    return " ".join(f"`{name}`" for name in names)


def table(header, rows):
    lines = ["| " + " | ".join(row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def names_in(registry, owners):
    """The plain names of some classes, without operators and the functions of a module."""
    found = {name for owner, name in registry if owner in owners}
    return {name for name in found if "." not in name and not name.startswith("_")}


def methods_table():
    rows = []
    for title, owners in RECEIVERS.items():
        names = names_in(METHODS, owners) - (OF_COLUMNS if owners == ("Series",) else set())
        rows.append((title, listed(sorted(names))))
    return table(("of", "methods"), rows)


def column_functions_table():
    def spelled(name):
        if name in PROPERTIES:
            return f".{name}"
        arguments = ", ".join(list(inspect.signature(FUNCTIONS[name]).parameters)[1:])
        return f".str[{arguments}]" if name == "str.__getitem__" else f".{name}({arguments})"

    def of(namespace):
        return listed(spelled(n) for n in sorted(OF_COLUMNS) if n.rpartition(".")[0] == namespace)

    titles = {"": "any values", "str": "strings", "dt": "times"}
    namespaces = sorted({name.rpartition(".")[0] for name in OF_COLUMNS})
    return table(("for", "functions"), [(titles[each], of(each)) for each in namespaces])


def aggregations_table():
    rows = [
        (
            listed(way.name for way in each.pandas),
            listed(dict.fromkeys(p for w in each.pandas for p in w.parameters if p not in ENGINE)),
            listed(way.name for way in each.arrow),
            "yes" if each.merges else "no",
        )
        for each in AGGREGATIONS.values()
        if each.pandas or each.arrow
    ]
    return table(("pandas", "its arguments", "Arrow", "merges"), sorted(rows))


def arrow_table():
    families = {title: [] for title in ARROW_FAMILIES}
    for name in sorted(compute.__all__):
        if getattr(compute, name) is not getattr(pc, name, None):
            title = next(t for t, pattern in ARROW_FAMILIES.items() if re.search(pattern, name))
            families[title].append(name)
    return table(("family", "functions"), [(t, listed(names)) for t, names in families.items()])


def page():
    frames = "DataFrame", "Series"
    recorded = {way.name for each in AGGREGATIONS.values() for way in each.arrow}
    return TEXT.format(
        methods=methods_table(),
        functions=listed(sorted({name[3:] for _, name in METHODS if name.startswith("pd.")})),
        steps=listed(sorted(names_in(STEPS, frames) - names_in(METHODS, frames))),
        of_columns=column_functions_table(),
        aggregations=aggregations_table(),
        arrow_aggregates=listed(sorted({*ARROW_AGGREGATES, *LISTING} - recorded)),
        arrow=arrow_table(),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
