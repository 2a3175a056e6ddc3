"""Compare `scan_csv` with `pandas.read_csv` on generated files, half of them with changed bytes.

    python -m tests.io.csv_fuzz --seconds 1200 [--backend cpu|cuda|emulator] [--seed N]

Host arrays end at a page that cannot be touched, as the emulator's do.
"""

import argparse
import contextlib
import csv
import datetime
import random
import struct
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import gpuops
from gpuops.accessors import scan_csv
from gpuops.io.csv.reading import reader
from gpuops.runtime.memory.spaces import HOST
from tests import emulator
from tests.io.parquet_fuzz import guarded_array

_ODD_WORDS = """
    NA nan NaN NAN -nan null None N/A 1.#IND inf -inf +Inf Infinity -INFINITY infinit in - + . e E
    -. .e1 1e 1e+ 1e400 -1e400 1e-400 0e999 1e99999 1.e1 .5 5. -0 +0 -0.0 00012 0x10 1_000 1d3 1,5
    1,000 1,,000 ,1 1, 1.000,5 1,000.5 1.5,0 1e1,0 9223372036854775807 9223372036854775808
    -9223372036854775808 18446744073709551616 9007199254740993 12345678901234567890123x 4.9e-324
    2.4703282292062327e-324 1.7976931348623159e308 True false TRUE tRuE truee T 0 1 2 300 -999
    -999.0 -0999 2020-02-30 2021-02-29 2020-1-2 20200102 0000-01-01 NaT now é 𝄞 a"b "" x
"""
ODD_VALUES = _ODD_WORDS.split()
ODD_VALUES += ["", " ", " 1", "1 ", "\t1\t", "1 2", "- 1", "1e 5", " inf", "inf ", " true", "a\nb"]
DATE_FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%Y%m%d", "%Y-%m-%d %H:%M"),
    *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %-H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f"),
]
NOISE = [*(bytes([byte]) for byte in b',;"\n\r \t.e-019x\0\xff\xc3'), b'""', b"\r\n", b"\n\n"]


@contextlib.contextmanager
def short_blocks(nbytes):
    """Make a small file take many blocks, of which only the first is the sample."""
    with (
        mock.patch.object(reader.CsvTable, "block_bytes", return_value=nbytes),
        mock.patch.object(reader, "SAMPLE_BYTES", nbytes),
    ):
        yield


def _float(dice):
    match dice.randrange(5):
        case 0:
            return repr(struct.unpack("d", dice.randbytes(8))[0])
        case 1:
            return f"{dice.uniform(-1, 1) * 10 ** dice.randint(-8, 12):.{dice.randint(0, 25)}f}"
        case 2:
            return f"{dice.random():.{dice.randint(0, 22)}f}E{dice.randint(-330, 300)}"
    return f"{dice.uniform(-1e4, 1e4):.{dice.randint(1, 4)}f}"


def _column(dice, options, name):
    """Return what makes one value, and add the arguments that go with such a column."""
    marks = {ord("."): options.get("decimal", "."), ord(","): options.get("thousands", "")}
    kind = dice.choice(["int", "int", "float", "float", "bool", "text", "text", "date"])
    dtypes = {
        "int": ["int64", "int32", "uint8", "Int64", "Int16", "float64", str],
        "float": ["float64", "float32", "string", "category"],
        "bool": [bool, str, "category"],
        "text": [str, "string", "category", "category"],
    }
    if kind != "date" and dice.random() < 0.2:
        options.setdefault("dtype", {})[name] = dice.choice(dtypes[kind])
    if kind == "int":
        bits = dice.choice([3, 7, 20, 40, 63])
        return lambda: f"{dice.getrandbits(bits) - dice.choice([0, bits // 8]):,}".translate(marks)
    if kind == "float":
        return lambda: _float(dice).translate(marks)
    if kind == "bool":
        return lambda: dice.choice(["True", "False", "true", "FALSE"])
    if kind == "text":
        letters = dice.choice(["abc xyz", 'ab,;"\n\r é€𝄞1'])
        return lambda: "".join(dice.choices(letters, k=dice.choice([1, 3, 9, 70])))
    options.setdefault("parse_dates", []).append(name)
    pattern, finer = dice.choice(DATE_FORMATS), dice.choice(["", "", "1", "123"])
    zone = dice.choice(["Z", "+02:00", "-0030", " +0100", "+00:00", "+00", "-05"]) * (
        dice.random() < 0.2
    )
    if dice.random() < 0.4:
        ending = zone and (" %z" if " " in zone else "%z")
        given = "ISO8601" if dice.random() < 0.2 else pattern.replace("%-", "%") + ending
        options.setdefault("date_format", {})[name] = given
    first, span = datetime.datetime(1700, 1, 1), datetime.timedelta(days=200_000)
    return lambda: (
        (first + span * dice.random()).strftime(pattern) + finer * ("%f" in pattern) + zone
    )


def make_case(seed):
    """Return the bytes of a file, and the arguments for it."""
    dice, options = random.Random(seed), {}
    choices = {
        "sep": [";", "\t", "|", " "],
        "quotechar": ["'"],
        "quoting": [csv.QUOTE_NONE],
        "decimal": [","],
        "thousands": [",", ".", " "],
        "na_values": [[-999], ["x", 1], "2", {"c0": [0, "True"]}, [0.5, "inf"]],
        "keep_default_na": [False],
        "na_filter": [False],
        "dayfirst": [True],
        "index_col": [0, "c1", False, [0, 1]],
    }
    options |= {
        name: dice.choice(values) for name, values in choices.items() if dice.random() < 0.1
    }
    separator, quote = options.get("sep", ","), options.get("quotechar", '"')
    names = [f"c{at}" for at in range(dice.choice([1, 2, 3, 6]))]
    makers = [_column(dice, options, name) for name in names]
    gaps, oddness = dice.choice([0, 0, 0.01, 0.3]), dice.choice([0, 0, 0.005, 0.1])
    quoting = dice.choice([0, 0, 0.1, 1]) * ("quoting" not in options)

    def field(make):
        chance = dice.random()
        text = "" if chance < gaps else dice.choice(ODD_VALUES) if 1 - chance < oddness else make()
        if dice.random() < quoting or any(each in text for each in (separator, quote, "\n", "\r")):
            return quote + text.replace(quote, 2 * quote) + quote
        return text

    rows = [separator.join(map(field, makers)) for _ in range(dice.choice([1, 3, 20, 150]))]
    if dice.random() < 0.15:
        options |= {"names": names} | dice.choice([{}, {"header": None}])
    else:
        rows.insert(0, separator.join(names))
        options |= dice.choice([{}] * 9 + [{"names": names, "header": 0}])
    if dice.random() < 0.15:
        above = dice.choices(["title", "", "a,b;c,d,e,f,g,h", '"x\ny",z'], k=dice.randint(1, 3))
        rows[:0] = above
        ways = {"skiprows": len(above)}, {"header": len(above)}, {"skiprows": [0, len(above) + 1]}
        options |= dice.choice(ways)
    if dice.random() < 0.2:
        used = dice.sample(range(len(names)), dice.randint(1, len(names)))
        labels = [names[at] for at in used]
        options["usecols"] = dice.choice([used, labels, labels.__contains__])
        if dates := options.pop("parse_dates", None):
            options["parse_dates"] = [name for name in dates if names.index(name) in used]
    end = dice.choice(["\n", "\n", "\r\n", "\n\n"])
    text = dice.choice(["", "", "\ufeff"]) + end.join(rows) + dice.choice([end, ""])
    data = bytearray(text.encode())
    for _ in range(dice.choice([0, 0, 0, 1, 1, 4])):
        at = dice.randrange(len(data) + 1)
        data[at : at + dice.choice([0, 1, 1, 5])] = dice.choice([*NOISE, b"", b""])
    return bytes(data), options


def assert_same(ours, theirs):
    """Compare frames, and their floats bit for bit."""
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    for at, dtype in enumerate(theirs.dtypes):
        if isinstance(dtype, np.dtype) and dtype.kind == "f":
            signs = [np.signbit(each.iloc[:, at].fillna(0)).tolist() for each in (ours, theirs)]
            assert signs[0] == signs[1]


def check(seed, folder):
    """Run one case, with `fallback="error"`. Return whether our kernels have read the file."""
    data, options = make_case(seed)
    (path := Path(folder, "case.csv")).write_bytes(data)
    size = random.Random(seed).choice([100, 700, 5000, 1 << 16])
    try:
        with warnings.catch_warnings(action="ignore"), short_blocks(size):
            try:
                with mock.patch.object(HOST, "empty", guarded_array):
                    found = scan_csv(path, **options).collect()
            except gpuops.UnsupportedError:
                return False
            assert_same(found, pd.read_csv(path, **options, low_memory=False))
    except BaseException as error:
        error.add_note(f"seed {seed}: {options}, {data[:400]!r}")
        raise
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backend", choices=["cpu", "cuda", "emulator"], default="cpu")
    flags, outcomes = parser.parse_args(), Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        emulator.emulating() if flags.backend == "emulator" else contextlib.nullcontext(),
        gpuops.options(backend="cpu" if flags.backend == "cpu" else "cuda", fallback="error"),
    ):
        seed, end = flags.seed, time.monotonic() + flags.seconds
        while time.monotonic() < end and outcomes["wrong"] < 10:
            try:
                outcomes["read natively" if check(seed, folder) else "left to pandas"] += 1
            except Exception as error:
                outcomes["wrong"] += 1
                print(repr(error), *error.__notes__, sep="\n", end="\n\n")
            seed += 1
    print(dict(outcomes))
    sys.exit(bool(outcomes["wrong"]))


if __name__ == "__main__":
    main()
