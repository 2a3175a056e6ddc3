"""Pipelines: the accessor's methods, written one after another and run as one plan."""

from .. import methods  # noqa: F401 (registers them)
from . import assigning, labelling, selecting  # noqa: F401 (registers them)
from .lazy_frame import LazyFrame

__all__ = ["LazyFrame"]
