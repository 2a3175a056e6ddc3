"""Comparing a pipeline with the same calls in pandas."""

import contextlib
import io

import numpy as np
import pandas as pd

import gpuops.accessors  # noqa: F401
from tests.accessors.peer import assert_same


def orders(rows=300, seed=0):
    """A frame with ties, missing values and one column of each kind of storage."""
    random = np.random.default_rng(seed)

    def with_gaps(values, dtype=None):
        return pd.Series(values, dtype=dtype).where(random.random(rows) > 0.1)

    return pd.DataFrame(
        {
            "shop": random.integers(12, size=rows),
            "count": random.integers(-3, 9, size=rows),
            "price": with_gaps(random.integers(40, size=rows) / 4),
            "stock": with_gaps(random.integers(5, size=rows), "Int64"),
            "city": with_gaps(random.choice(["Oslo", "Lima", "Pune", ""], size=rows), "str"),
            "day": with_gaps(np.datetime64("2024-01-01", "s") + random.integers(9**7, size=rows)),
            "note": pd.Series([(row,) for row in range(rows)], dtype=object),
        }
    )


def shops():
    """A table about some of the shops in `orders`."""
    return pd.DataFrame({"shop": [7, 1, 3, 2, 40], "floors": [1, 2, 3, 4, 5]})


def assert_chain_agrees(frame, chain, finish=lambda plan: plan):
    """Check that a chain gives the same from `frame.gpu.lazy()` as from `frame`."""
    before = frame.copy()
    got, want = finish(chain(frame.gpu.lazy())).collect(), chain(frame)
    if isinstance(want, pd.DataFrame | pd.Series):
        assert_same(got, want, rtol=1e-12)
    else:
        assert isinstance(got, type(want))
        assert_same(pd.Series([got]), pd.Series([want]), rtol=1e-12)
    assert_same(frame, before)
    return got


def ordered(frame, by, **options):
    """Sort stably, which a pipeline always does."""
    return frame.sort_values(by, kind="stable", **options)


def plan_lines(plan):
    """The steps that `explain` prints, the last first."""
    with contextlib.redirect_stdout(io.StringIO()) as text:
        plan.explain()
    return [line.strip() for line in text.getvalue().splitlines()[:-2]]


def titles(plan):
    """The first word of each step."""
    return [line.split()[0].rstrip(":") for line in plan_lines(plan)]


@contextlib.contextmanager
def counting(monkeypatch, module, name):
    """Give a list that gets the arguments of each call of a module's function."""
    calls, function = [], getattr(module, name)
    with monkeypatch.context() as patch:
        patch.setattr(module, name, lambda *args, **kw: calls.append(args) or function(*args, **kw))
        yield calls
