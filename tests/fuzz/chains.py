"""Steps that follow one another, with what pandas makes of them."""

import pandas as pd

from tests.fuzz import crashes, rounding, steps
from tests.fuzz.cells import Cells
from tests.fuzz.equality import Leeway, assert_same, has_stray_codes
from tests.fuzz.outcomes import assert_same_outcome, outcome

_MOST_ROWS = 3_000_000


class Chain:
    """It keeps pandas' outcome so far as `want`, and the input of the last step."""

    def __init__(self, start):
        self.steps, self.want, self._last_input = [], start, None

    def add(self, step):
        self.steps.append(step)
        self._last_input, self.want = self.want, outcome(step.in_pandas, self.want)
        return self

    def add_if_valid(self, step):
        before = self._last_input, self.want
        if isinstance(self.add(step).want, Exception):
            self.steps.pop()
            self._last_input, self.want = before

    def grow(self, dice, count):
        """Add up to `count` steps of a pipeline. Few of those that pandas refuses are kept."""
        for _ in range(count):
            # A later step would turn a last digit into another order or other groups.
            if not self.can_go_on() or any(map(rounding.rounds, self._computes)):
                break
            add = self.add if dice.chance(0.2) else self.add_if_valid
            add(steps.draw(dice, self.want, is_lazy=True))
        return self

    def can_go_on(self):
        want = self.want
        if isinstance(want, pd.DataFrame | pd.Series) and has_stray_codes(want.index):
            return False
        if isinstance(want, pd.DataFrame):
            return want.columns.is_unique and want.shape[1] > 0 and len(want) < _MOST_ROWS
        return isinstance(want, pd.Series)

    def __call__(self, obj):
        for step in self.steps:
            obj = step(obj)
        return obj

    def in_pandas(self, obj):
        for step in self.steps:
            obj = step.in_pandas(obj)
        return obj

    def __str__(self):
        return "".join(map(str, self.steps))

    def check(self, got):
        """Check the outcome of the same steps in gpuops."""
        crashes.skip_if_both_crash(got, self.want)
        if crashes.is_crash(self.want) and not isinstance(got, Exception):
            crashes.assert_right(got, self.steps[-1], self._last_input)
        else:
            assert_same_outcome(got, self.want, lambda *both: assert_same(*both, self._leeway))

    @property
    def _computes(self):
        return {name for step in self.steps for name in step.computes}

    @property
    def _leeway(self):
        rounded = set(filter(rounding.rounds, self._computes))
        return Leeway(
            judge=Cells(self.steps[-1], self._last_input).assert_right if rounded else None,
            # Which of two zeros is the least is open, and so is the sign of their sum.
            signed=not rounded and not any(name[-3:] in ("min", "max") for name in self._computes),
            times_round=bool(rounded - {"sum", "cumsum"}),
        )
