"""The parsers of numbers and times, against Python's own."""

import datetime
import random
import struct

import numpy as np
import pytest

from gpuops.runtime.launch.kernels import for_each
from gpuops.runtime.memory.spaces import to_host
from gpuops.thread.parsing.floats import Rounding, float_parser
from gpuops.thread.parsing.integers import IntegerParser
from gpuops.thread.parsing.text import NO_MARK, PARSED, REJECTED, UNSURE, Text
from gpuops.thread.parsing.times import time_parser

pytestmark = pytest.mark.emulated


def _parse(row, parser, data, offsets, limit, outcomes, values):
    outcomes[row], values[row] = parser(Text(data, offsets[row], offsets[row + 1], limit))


def parse(space, parser, texts, dtype):
    """The texts lie end to end, so a parser that reads too far meets digits, or no memory."""
    data = np.frombuffer("".join(texts).encode(), np.uint8)
    offsets = space.put(np.cumsum([0, *map(len, texts)]))
    outputs = space.empty(len(texts), np.int64), space.empty(len(texts), dtype)
    for_each(_parse, len(texts), parser, space.put(data), offsets, len(data), *outputs)
    return [to_host(each).tolist() for each in outputs]


def test_floats_are_correctly_rounded(space):
    dice = random.Random(0)
    doubles = (struct.unpack("d", dice.randbytes(8))[0] for _ in range(2000))
    texts = [f"{x:{dice.choice(['', '.18e', '.30e'])}}" for x in doubles if np.isfinite(x)]
    texts += [f"{dice.getrandbits(63)}e{dice.randint(-345, 280)}" for _ in range(2000)]
    ties = (2 * dice.randrange(2**52, 2**53) + 1 for _ in range(500))
    texts += [f"{tie * 5**shift}e-{shift}" for tie in ties for shift in range(4)]
    texts += ["4.9e-324", "2.4703282292062327e-324", "2.4703282292062328e-324", "1e23", "-0.0"]
    texts += ["2.2250738585072011e-308", "1.7976931348623158e308", " .5 ", "+5.", "-Inf", "1"]
    parser = float_parser(space, ord("."), NO_MARK, Rounding.NEAREST)
    outcomes, values = parse(space, parser, texts, np.float64)
    assert set(outcomes) == {PARSED}
    assert [value.hex() for value in values] == [float(text).hex() for text in texts]


def test_floats_that_are_none_or_in_doubt(space):
    others = ["", ".", "-", "e5", "1e", "1e+", "1.2.3", "1 2", "nan", "infinit", " inf", "0x1"]
    doubts = ["1e309", "1e99999", "1e 5", "9007199254740993.0000000000001"]
    parser = float_parser(space, ord("."), NO_MARK, Rounding.NEAREST)
    outcomes, _ = parse(space, parser, others + doubts, np.float64)
    assert outcomes == [REJECTED] * len(others) + [UNSURE] * len(doubts)


def test_integers(space):
    numbers = [sign * (10**n + d) for n in range(19) for d in (-1, 0) for sign in (1, -1)]
    texts = [*map(str, numbers), *map("{:,}".format, numbers), " +007\t", str(2**63 - 1)]
    faults = {"": REJECTED, "1.0": REJECTED, "- 1": REJECTED, ",1": REJECTED, "1,,0": UNSURE}
    faults |= {str(2**63): UNSURE, str(2**64 + 1): UNSURE}
    parser = IntegerParser(ord(","), -(2**63), 2**63 - 1)
    outcomes, values = parse(space, parser, [*texts, *faults], np.int64)
    assert outcomes == [PARSED] * len(texts) + list(faults.values())
    assert values[: len(texts)] == [*numbers, *numbers, 7, 2**63 - 1]


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%d/%m/%Y %H:%M", "%Y%m%dT%H%M%S.%f"])
def test_times(space, pattern):
    dice, first = random.Random(0), datetime.datetime(1000, 1, 1)
    times = [first + datetime.timedelta(days=dice.uniform(0, 3e6)) for _ in range(2000)]
    texts = [time.strftime(pattern) for time in times]
    leap = datetime.datetime(2000, 2, 29).strftime(pattern)
    faults = [leap.replace("2000", "1900"), leap.replace("29", "30"), leap[:-7], leap + "x", ""]
    parser = time_parser(space, pattern, 6)
    outcomes, ticks = parse(space, parser, [leap, *texts, *faults], np.int64)
    assert outcomes == [PARSED] * (1 + len(texts)) + [UNSURE] * len(faults)
    expected = [datetime.datetime.strptime(text, pattern) for text in (leap, *texts)]
    assert np.array(ticks[: len(expected)], "M8[us]").tolist() == expected
