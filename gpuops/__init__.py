"""Sort, filter and group on a GPU, or on CPU threads where there is none."""

import sys

from . import block, language, warp
from ._checkout import AccessorsFinder
from .device.bincount import bincount
from .device.calling.inputs import Iterator
from .device.elementwise import adjacent_difference, gather, scatter, transform
from .device.histogram import histogram
from .device.iterators import (
    constant_iterator,
    counting_iterator,
    permutation_iterator,
    transform_iterator,
    zip_iterator,
)
from .device.merge import lower_bound, merge, merge_sort, upper_bound
from .device.reduce import reduce, reduce_by_key, segmented_reduce
from .device.runs import run_length_decode, run_length_encode, unique, unique_by_key
from .device.scan import exclusive_scan, inclusive_scan, scan_by_key, segmented_scan
from .device.select import find_if, partition, select, select_if
from .device.sort import (
    argsort,
    segmented_argsort,
    segmented_sort,
    segmented_sort_by_key,
    sort,
    sort_by_key,
)
from .device.top_k import top_k
from .runtime.errors import CompileError, NoGpuError, UnsupportedError
from .runtime.language import atomic, simt
from .runtime.launch.user_kernels import kernel
from .runtime.options import options
from .runtime.profiling import profile

sys.meta_path.append(AccessorsFinder())


def load_ipython_extension(shell: object) -> None:
    """`%load_ext gpuops`: speed up a notebook's plain pandas calls."""
    from .accessors.pandas.install.running import extend

    extend(shell)


def unload_ipython_extension(shell: object) -> None:
    """`%unload_ext gpuops`: leave them to pandas again."""
    from .accessors.pandas.install import uninstall

    uninstall()


__all__ = [
    "CompileError",
    "Iterator",
    "NoGpuError",
    "UnsupportedError",
    "adjacent_difference",
    "argsort",
    "atomic",
    "bincount",
    "block",
    "constant_iterator",
    "counting_iterator",
    "exclusive_scan",
    "find_if",
    "gather",
    "histogram",
    "inclusive_scan",
    "kernel",
    "language",
    "lower_bound",
    "merge",
    "merge_sort",
    "options",
    "partition",
    "permutation_iterator",
    "profile",
    "reduce",
    "reduce_by_key",
    "run_length_decode",
    "run_length_encode",
    "scan_by_key",
    "scatter",
    "segmented_argsort",
    "segmented_reduce",
    "segmented_scan",
    "segmented_sort",
    "segmented_sort_by_key",
    "select",
    "select_if",
    "simt",
    "sort",
    "sort_by_key",
    "top_k",
    "transform",
    "transform_iterator",
    "unique",
    "unique_by_key",
    "upper_bound",
    "warp",
    "zip_iterator",
]
