"""Telling the user, once, why right answers come more slowly than they could."""

import logging

_logger = logging.getLogger("gpuops")
_told: dict[str, object] = {}


def tell_once(topic: str, message: str, level: int = logging.WARNING) -> None:
    """Log the first message on a topic. Python prints a warning even if logging is not set up."""
    first = object()
    if _told.setdefault(topic, first) is first:
        _logger.log(level, message)
