import numpy as np
import pytest

import gpuops

X = np.arange(4)
TIMES = X.astype("M8[s]")

BAD_CALLS = {
    ValueError: [
        ("keys must have one dimension", lambda: gpuops.sort(X.reshape(2, 2))),
        ("x must have one dimension", lambda: gpuops.reduce(3)),
        ("values has 3 items, but keys has 4", lambda: gpuops.sort_by_key(X, X[1:])),
        ("values has 3 items", lambda: gpuops.reduce_by_key(X, X[1:])),
        ("values has 3 items", lambda: gpuops.scan_by_key(X, X[1:])),
        ("values has 3 items", lambda: gpuops.unique_by_key(X, X[1:])),
        ("flags has 3 items", lambda: gpuops.select(X, X[1:] > 0)),
        ("second has 3 items", lambda: gpuops.partition(X, X, X[1:])),
        ("indices has 3 items", lambda: gpuops.scatter(X, X[1:])),
        (r"sources\[1\] has 3 items", lambda: gpuops.zip_iterator(X, X[1:])),
        ("offsets must not decrease", lambda: gpuops.segmented_sort(X, [0, 3, 2, 4])),
        ("offsets must not decrease", lambda: gpuops.segmented_scan(X, [0, 2**40, 4])),
        ("offsets must start at 0", lambda: gpuops.segmented_sort(X, [-1, 4])),
        ("offsets must start at 0 and end", lambda: gpuops.segmented_reduce(X, [0, 5])),
        ("offsets is empty", lambda: gpuops.segmented_sort(X, [])),
        ("needs initial", lambda: gpuops.segmented_reduce(X, [0, 0, 4], lambda a, b: a | b)),
        ("needs initial", lambda: gpuops.exclusive_scan(X, lambda a, b: a | b)),
        ("initial is only", lambda: gpuops.scan_by_key(X, X, initial=1)),
        ("initial is 0.5", lambda: gpuops.exclusive_scan(X, initial=0.5)),
        ("initial is -1", lambda: gpuops.reduce(X.astype("u1"), "max", initial=-1)),
        ("initial is nan", lambda: gpuops.reduce(X, initial=np.nan)),
        ("x is empty", lambda: gpuops.reduce(X[:0], "min")),
        ("op must be", lambda: gpuops.reduce(X, "mean")),
        ("op must be", lambda: gpuops.inclusive_scan(X, "argmin")),
        ("k must be", lambda: gpuops.top_k(X, -1)),
        ("counts must not be negative", lambda: gpuops.run_length_decode(X, [5, -1, 5, 5])),
        ("nor add up", lambda: gpuops.run_length_decode(X, [2**62] * 4)),
        ("bins must be", lambda: gpuops.histogram(X, 0)),
        ("bins must be", lambda: gpuops.histogram(X, 2**40)),
        ("bins must not decrease", lambda: gpuops.histogram(X, [0, 2, 1])),
        ("range", lambda: gpuops.histogram(X, 2, (3, 1))),
        ("range", lambda: gpuops.histogram(X, 2, (0, np.inf))),
        ("range must be a pair", lambda: gpuops.histogram(X, 2, 5)),
        ("x spans", lambda: gpuops.histogram([0, np.nan])),
        ("weights has the shape", lambda: gpuops.histogram(X, weights=X[1:])),
        ("x must hold integers from 0", lambda: gpuops.bincount([1, -1])),
        ("x must hold integers from 0", lambda: gpuops.bincount([2**40])),
    ],
    IndexError: [
        ("indices holds 4", lambda: gpuops.gather(X, [0, 4])),
        ("indices holds -1", lambda: gpuops.gather(X, [-1])),
        ("indices holds 0", lambda: gpuops.gather(X[:0], [0])),
        (f"indices holds {2**63}", lambda: gpuops.gather(X, np.array([2**63], "u8"))),
        ("indices holds 3", lambda: gpuops.scatter(X, X, into=X[1:])),
        ("indices holds 9", lambda: gpuops.reduce(gpuops.permutation_iterator(X, [9]))),
    ],
    TypeError: [
        ("keys has dtype complex128", lambda: gpuops.sort(X * 1j)),
        ("keys has dtype <U1", lambda: gpuops.sort(["a"])),
        ("values has dtype object", lambda: gpuops.sort_by_key(X, X.astype(object))),
        ("keys is a masked array", lambda: gpuops.sort(np.ma.array(X))),
        ("keys must hold .* not tuples", lambda: gpuops.sort(gpuops.zip_iterator(X, X))),
        ("offsets must hold integers", lambda: gpuops.segmented_sort(X, [0.0, 4.0])),
        ("indices must hold integers", lambda: gpuops.gather(X, X > 0)),
        ("flags must hold bools", lambda: gpuops.select(X, X / 2)),
        ("k must be an integer", lambda: gpuops.top_k(X, 1.5)),
        ("bins must be an integer", lambda: gpuops.histogram(X, "auto")),
        ("op 'sum' is not defined", lambda: gpuops.reduce(TIMES)),
        ("a and b cannot be compared", lambda: gpuops.merge(X, TIMES)),
        ("x and values cannot be compared", lambda: gpuops.lower_bound(X, X.astype("u8"))),
        ("into has dtype float64", lambda: gpuops.scatter(X, X, into=X / 2)),
        ("op cannot be compiled", lambda: gpuops.reduce(X, lambda a, b: np.sort(a))),
        ("op cannot be compiled", lambda: gpuops.reduce(X, lambda a: a)),
        ("op returns float64", lambda: gpuops.reduce(X, lambda a, b: (a + b) / 2)),
        ("op must be a plain function", lambda: gpuops.reduce(X, 3)),
        ("predicate must return a bool", lambda: gpuops.select_if(X, lambda v: v + 1)),
        ("less must return a bool", lambda: gpuops.merge_sort(X, lambda a, b: a - b)),
        ("function cannot be compiled", lambda: gpuops.transform(X, lambda v: None)),
        ("function cannot be compiled", lambda: gpuops.transform(X, lambda v: "text")),
    ],
}


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [(error, *case) for error, cases in BAD_CALLS.items() for case in cases],
)
def test_bad_input_is_refused_by_name(error, message, call):
    with pytest.raises(error, match=message):
        call()
