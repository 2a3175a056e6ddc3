"""The operators that pass rows on as they are, unless they find fault with them."""

from ...plan.nodes import Check, UniqueKeys
from ...runtime.memory.spaces import HOST
from ...table.columns.loading import load
from ...table.join.join import has_repeats
from ..batch import Batch, Operator


def check(step: Check) -> Operator:
    """Return the operator that shows some columns to a test on the host."""

    def apply(batch: Batch) -> Batch:
        step.test(*(load(batch.read(name), HOST) for name in step.columns))
        return batch

    return apply


def check_unique(step: UniqueKeys) -> Operator:
    """Return the operator that looks for repeated keys."""

    def apply(batch: Batch) -> Batch:
        if has_repeats([batch.read(name) for name in step.keys]):
            step.fail()
        return batch

    return apply
