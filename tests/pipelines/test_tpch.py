"""TPC-H's queries give on pipelines what the same code gives in pandas, and that is right."""

import pandas as pd
import pytest

from benchmarks.harness import WrongAnswerError
from benchmarks.tpch import eager, engines
from benchmarks.tpch.queries import QUERIES
from benchmarks.tpch.tables import Tables, generator, tables_of
from tests.accessors.peer import assert_same

SCALE = "0.03"  # At 0.01 and 0.02, one of the queries finds no row.


@pytest.fixture(scope="module")
def tables_for(tmp_path_factory):
    tpchgen = generator() or pytest.skip("tpchgen-cli is not installed")
    folder = tmp_path_factory.mktemp("tpch")
    return lambda *queries: Tables(folder, tables_of(*queries), SCALE, tpchgen)


@pytest.fixture(scope="module")
def answers(tables_for):
    tables = tables_for(*QUERIES)
    frames = {name: tables.read(pd, name) for name in tables.paths}
    return {name: query(*map(frames.get, tables_of(name))) for name, query in QUERIES.items()}


@pytest.mark.host_only
def test_the_pandas_code_gives_the_answers_of_the_sql(tables_for, answers):
    pytest.importorskip("duckdb")
    run = engines.in_duckdb(tables_for(*QUERIES), persisted=True)
    for name, answer in answers.items():
        engines.check(answer, run(name))
        assert answer > 0 if isinstance(answer, float) else len(answer)


@pytest.mark.parametrize("persisted", [False, True], ids=["parquet", "persisted"])
@pytest.mark.parametrize("name", QUERIES)
def test_a_pipeline_gives_the_answer_of_pandas(tables_for, answers, name, persisted):
    got = engines.in_gpuops(tables_for(name), persisted=persisted)(name)
    if isinstance(got, float):
        assert got == pytest.approx(answers[name], rel=engines.TOLERANCE)
    else:
        assert_same(got, answers[name], engines.TOLERANCE)


@pytest.mark.host_only
def test_only_rows_whose_totals_tie_may_swap():
    rows = pd.DataFrame({"part": [7, 8, 9], "total": [0.5, 0.1 + 0.2, 0.3]})
    engines.check(rows.take([0, 2, 1]), rows)
    with pytest.raises(WrongAnswerError):
        engines.check(rows.take([1, 0, 2]), rows)


@pytest.mark.host_only
def test_a_peer_answers_from_its_own_process(tables_for, answers):
    run = eager.in_library("pandas", None, tables_for("q2"), persisted=False)
    with pytest.raises(RuntimeError, match="KeyError"):
        run("q23")
    assert_same(run("q2")(), answers["q2"])
