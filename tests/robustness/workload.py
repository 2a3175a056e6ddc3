"""A few calls through each interface, with their answers, and a way to run a fresh interpreter."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import gpuops
from gpuops.accessors import compute

CHECKOUT = Path(__file__).parents[2]


class Workload:
    def __init__(self, rows, seed=0):
        random = np.random.default_rng(seed)
        self.keys, self.values = random.integers(0, 90, rows), random.integers(0, 1 << 40, rows)
        self.frame = pd.DataFrame({"k": self.keys, "v": self.values}, copy=False)
        frame, values, arrow = self.frame, self.values, pa.array(self.keys)
        self.calls = {
            "primitive": lambda: gpuops.sort(values),
            "sort": lambda: frame.gpu.sort_values("k")["v"],
            "groupby": lambda: frame.gpu.groupby("k")["v"].sum(),
            "plan": lambda: frame.gpu.lazy().query("k > 40").collect()["v"],
            "arrow": lambda: compute.is_in(arrow, arrow[:9]),
        }
        self.answers = {
            "primitive": np.sort(values),
            "sort": frame.sort_values("k", kind="stable")["v"],
            "groupby": frame.groupby("k")["v"].sum(),
            "plan": frame.query("k > 40")["v"],
            "arrow": pc.is_in(arrow, arrow[:9]),
        }

    def check(self, *names):
        for name in names or self.calls:
            np.testing.assert_array_equal(self.calls[name](), self.answers[name], name)


def start_python(script, *arguments, **variables):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script), *arguments],
        cwd=CHECKOUT,
        env={**os.environ, "GPUOPS_BACKEND": "auto", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """Return what a process printed and what it complained of, once it has ended well."""
    try:
        printed, complaints = process.communicate(timeout=200)
    finally:
        process.kill()
    assert process.returncode == 0, complaints
    return printed.strip(), complaints
