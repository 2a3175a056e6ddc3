"""Private names of pandas and pyarrow stay in one module each, and may go missing."""

import ast
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpuops
from gpuops.accessors import FallbackWarning, scan, scan_csv, scan_parquet
from gpuops.accessors.dispatch import dispatcher
from gpuops.accessors.pandas import internals
from tests.accessors.peer import assert_same
from tests.robustness.workload import finish, start_python

pytestmark = pytest.mark.host_only

CHECKOUT = Path(__file__).parents[2]
HOMES = {
    "accessors/pandas/internals.py",
    "accessors/dask/private.py",
    "gpuops/io/arrow_internals.py",
}
# Those of named tuples, sys and fsspec are documented.
PUBLIC = {
    "_replace",
    "_asdict",
    "_fields",
    "_make",
    "_getframe",
    "_current_frames",
    "_strip_protocol",
}
PRIVATE_NAME = re.compile(r"_[a-z]\w*|__arrow_compute_function__")
PRIVATE_MODULE = re.compile(r"(pandas|pyarrow)\b.*\.(_\w+|core|compat|util|lib|pandas_compat)\b")


def is_own(node):
    return ast.unparse(node.value) in ("self", "cls", "super()")


def members(tree):
    """Yield the names that a file's classes define."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and is_own(node):
            yield node.attr
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            yield getattr(member, "name", None) or getattr(getattr(member, "target", 0), "id", None)


def private_names(tree):
    """Yield the private modules that a file imports, and the private names it reads of others."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"{node.module}." if getattr(node, "level", 1) == 0 else ""
            names = () if getattr(node, "level", 0) else (origin + a.name for a in node.names)
            yield from filter(PRIVATE_MODULE.match, names)
        elif isinstance(node, ast.Attribute) and not is_own(node):
            yield from filter(PRIVATE_NAME.fullmatch, [node.attr])
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("getattr", "hasattr"):
            yield from filter(PRIVATE_NAME.fullmatch, [str(getattr(node.args[1], "value", ""))])


def overrides(tree):
    """Yield the private methods that a file's classes define and that pandas' arrays have too."""
    arrays = pd.arrays.ArrowExtensionArray, pd.arrays.BooleanArray
    for node in ast.walk(tree):
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            name = getattr(member, "name", "")
            if PRIVATE_NAME.fullmatch(name) and any(hasattr(each, name) for each in arrays):
                yield name


def test_check_finds_each_way_to_use_a_private_name():
    source = "import pandas.core.x; from pandas import _libs; a._mgr; getattr(a, '_data'); self._b"
    found = set(private_names(ast.parse(source)))
    assert found == {"pandas.core.x", "pandas._libs", "_mgr", "_data"}


def test_no_other_file_uses_private_names():
    paths = [*CHECKOUT.glob("accessors/**/*.py"), *CHECKOUT.glob("gpuops/io/**/*.py")]
    trees = {
        path: ast.parse(path.read_text(encoding="utf-8"))
        for path in paths
        if path.relative_to(CHECKOUT).as_posix() not in HOMES
    }
    ours = {path.parent: set(PUBLIC) for path in trees}
    for path, tree in trees.items():
        ours[path.parent].update(members(tree))
    used = {str(p): set(private_names(tree)) - ours[p.parent] for p, tree in trees.items()}
    assert not {path: names for path, names in used.items() if names}
    of_arrays = (tree for path, tree in trees.items() if path.parent.name == "frames")
    assert not [name for tree in of_arrays for name in overrides(tree)]


def hide(name, monkeypatch):
    """pandas needs these names itself, so they are hidden from gpuops alone."""
    look_up = internals._private
    monkeypatch.setattr(
        internals, "_private", lambda owner, path: look_up(None if path == name else owner, path)
    )
    monkeypatch.setattr(dispatcher, "_warned", set())


def sort_in_place(on, frame):
    frame = frame.copy()
    on(frame).sort_values("x", inplace=True)
    return frame


CALLS = {
    "_values": lambda on, frame: on(frame.x).sort_values(),
    "_get_column_array": lambda on, frame: on(frame).sort_values("x"),
    "_mgr.blocks": lambda on, frame: on(frame).groupby("k").x.max(),
    "_ndarray": lambda on, frame: on(frame).sort_values("time"),
    "_mask": lambda on, frame: on(frame).sort_values("nullable"),
    "_constructor_from_mgr": lambda on, frame: on(frame.x).rank(),
    "_update_inplace": sort_in_place,
    "_get_time_bins": lambda on, frame: on(frame).groupby(pd.Grouper(key="time", freq="D")).size(),
    "core.groupby.base.reduction_kernels": lambda on, f: on(f).groupby("k").x.transform("max"),
}


@pytest.mark.filterwarnings("ignore:.*inplace")
@pytest.mark.parametrize("rows", [10, 40_000])
@pytest.mark.parametrize("name", CALLS)
def test_call_that_needs_a_missing_name_goes_to_pandas(name, rows, monkeypatch):
    x = np.random.default_rng(0).permutation(rows)
    frame = pd.DataFrame({"k": x % 3, "x": x, "time": x.astype("M8[s]"), "nullable": pd.array(x)})
    hide(name, monkeypatch)
    with gpuops.options(fallback="allow"), pytest.warns(FallbackWarning, match=f"lacks `{name}`"):
        got = CALLS[name](lambda obj: obj.gpu, frame)
    assert_same(got, CALLS[name](lambda obj: obj, frame))


@pytest.mark.parametrize("name", ["_values", "_mask", "refs", "_eval_expression"])
def test_pipeline_that_needs_a_missing_name_goes_to_pandas(name, monkeypatch):
    def chain(q):
        q = q.assign(y=pd.col("x") + 1)
        return q[q.y > q.x.mean()]

    frame = pd.DataFrame({"x": [3, 1, 2], "nullable": pd.array([1, None, 3])})
    hide(name, monkeypatch)
    with gpuops.options(fallback="allow"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FallbackWarning)
        q, want = chain(frame.gpu.lazy()), chain(frame)
        assert_same(q.persist().collect(), want)
        assert_same(q.dtypes, want.dtypes)
        assert q.to_csv() == want.to_csv()
        assert "nullable" in repr(q)
    assert f"lacks `{name}`" in str(caught[0].message)


def varied():
    times = pd.date_range("2024-01-01", periods=3, tz="Europe/Oslo")
    columns = {"n": pd.array([1, None, 3]), "s": ["a", "b", None], "t": times, "x": [0.5, 1, 2]}
    return pd.DataFrame(columns, pd.Index([7, 1, 4], name="k"))


@pytest.mark.parametrize(
    "name", ["api.internals.create_dataframe_from_blocks", "_simple_new", "_mask", "_ndarray"]
)
def test_scans_do_without_a_missing_name(name, tmp_path, monkeypatch):
    varied().to_parquet(path := tmp_path / "a")
    hide(name, monkeypatch)
    assert_same(scan(pa.table(varied())).collect(), pd.read_parquet(path))
    nullable = {"dtype_backend": "numpy_nullable"}
    assert_same(scan_parquet(path, **nullable).collect(), pd.read_parquet(path, **nullable))


@pytest.mark.parametrize(
    "name",
    ["io.common.infer_compression", "io.common.get_handle", "io.parquet._get_path_or_handle"],
)
def test_files_go_through_pandas_without_a_missing_name(name, tmp_path, monkeypatch):
    frame, path, copy = varied()[["s", "x"]], tmp_path / "a.csv.gz", tmp_path / "b.csv.gz"
    hide(name, monkeypatch)
    with gpuops.options(fallback="allow"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FallbackWarning)
        frame.gpu.to_csv(path)
        scan_csv(path, index_col="k").to_parquet(tmp_path / "a")
        scan_parquet(tmp_path / "a").to_csv(copy)
    assert_same(pd.read_csv(copy, index_col="k"), frame)
    assert f"lacks `{name}`" in str(caught[0].message)


def test_text_among_scanned_bytes_stays_text_without_pandas_hook(tmp_path, monkeypatch):
    pd.DataFrame({"x": [b"a", None]}).to_parquet(tmp_path / "a")
    monkeypatch.delattr(internals.StrictArrowArray, "_box_pa_scalar")
    monkeypatch.setattr(internals.StrictArrowArray, "works", lambda: False)
    with gpuops.options(fallback="allow"):
        assert scan_parquet(tmp_path / "a").x.fillna("b").collect().tolist() == [b"a", "b"]


def test_import_works_with_names_deleted():
    script = """
        import warnings, pandas as pd, pyarrow as pa, pyarrow.compute as pc
        del pd.core.internals.SingleBlockManager
        del pd.core.groupby.base.reduction_kernels
        del pc.unique.__arrow_compute_function__
        import gpuops.accessors
        from gpuops.accessors import compute, scan

        with warnings.catch_warnings(record=True, action="always") as caught:
            print(*compute.unique(pa.array([2, 2, 1])).to_pylist())
            print(*pd.Series([5, 6]).gpu.isin([6]))
        print(*(each.category.__name__ for each in caught))
    """
    printed, _ = finish(start_python(script, GPUOPS_BACKEND="cpu"))
    assert printed.split() == ["2", "1", "False", "True", "FallbackWarning", "FallbackWarning"]
