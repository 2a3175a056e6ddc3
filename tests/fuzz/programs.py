"""Programs in ordinary pandas style, whose very text runs on frames and on pipelines.

The first letter of a column's name tells what it holds: k an integer key, s text, t a time, and x
a small multiple of a quarter, so that sums are exact in any order. A column that has been rounded
starts with r, and is never compared or used as a key. Every frame keeps at least one x.
"""

import math

import numpy as np
import pandas as pd

from tests.fuzz import pandas_cases, steps
from tests.fuzz.equality import Leeway, assert_same

KEYS = ["k0", "k1", "k2", "s0"]
_MODULES = {"pd": pd, "np": np}


def table(dice, size, keys, suffix, spans):
    """A frame with these keys and columns of its own. `spans` counts each key's values."""

    def with_gaps(values, share):
        values = pd.Series(values)
        return values.mask(dice.random.random(size) < 0.1) if dice.chance(share) else values

    def key(name):
        values = dice.spread(np.arange(spans[name]) + dice.pick([0, 0, 0, 1, 3]), size)
        if name[0] == "s":
            return with_gaps(pd.Series(values).astype("str") + "é", 0.2)
        return with_gaps(pd.array(values, dice.pick(["int64"] * 5 + ["int32", "Int64"])), 0.15)

    def numbers(dtype):
        return dice.spread(dice.random.integers(-40, 100, dice.variety(size)), size).astype(dtype)

    columns = {name: key(name) for name in keys} | {
        f"x{suffix}": with_gaps(numbers(float) / 4, 0.3),
        f"xn{suffix}": numbers(int),
        f"s{suffix}": with_gaps(pd.Series(numbers(int) % 7).astype("str"), 0.2),
        f"t{suffix}": with_gaps((numbers(int) * 20).astype("M8[D]").astype("M8[us]"), 0.2),
    }
    return pd.DataFrame(columns)


def labels(frame, letters):
    return [label for label in frame.columns if label[0] in letters]


class Program:
    """Each line runs in pandas as it is written, so the next can be drawn to suit the frames."""

    def __init__(self, case):
        self.case, self.lines, self.others, self._sources = case, [], [], []
        self._rows, self._frames, self._pipelines = {}, dict(_MODULES), dict(_MODULES)

    def __getitem__(self, name):
        return self._frames[name]

    def start(self, name, frame):
        """Give a name to a frame, and to a pipeline that reads it from anywhere."""
        case, kind = self.case, self.case.dice.pick(["frame", "frame", "table", "file", "file"])
        case.tell(f"\n{name} = {steps.brief(frame)}")
        self._sources.append((frame, frame.copy()))
        plan, rows = pandas_cases.source(case, frame, kind)
        if case.dice.chance(0.1):
            case.tell(".persist()")
            plan = plan.persist()
        self._rows[name], self._frames[name], self._pipelines[name] = rows, rows.copy(), plan

    def write(self, line):
        """Add a line unless pandas refuses it, as when a value does not suit a dtype."""
        try:
            _run(line, self._frames)
        except (TypeError, ValueError, KeyError):
            # It may have made half of its change.
            self._frames = _MODULES | {name: rows.copy() for name, rows in self._rows.items()}
            _run("\n".join(self.lines), self._frames)
            return False
        self.lines.append(line)
        self.case.tell(f"\n{line}")
        return True

    def check(self, *names):
        """Run the lines on the pipelines, and compare these variables."""
        for line in self.lines:
            _run(line, self._pipelines)
        for name in names:
            self.case.tell(f"\n{name}.collect()")
            got = self._pipelines[name]
            got = got.collect() if hasattr(got, "collect") else got
            assert_same(got, self[name], Leeway(_assert_close, signed=False))
        for frame, before in self._sources:
            assert_same(frame, before)


def _run(line, variables):
    exec(line, variables)  # noqa: S102 - the text is the fuzzer's own


def _assert_close(row, column, got, want):
    """Values are some hundreds at most, so a sum of a million rounded ones errs by under 1e-7."""
    is_close = math.isclose(got, want, rel_tol=1e-10, abs_tol=1e-7)
    assert is_close, f"{got!r} instead of {want!r} in row {row} of column {column}"
