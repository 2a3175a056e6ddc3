"""Counting what a call does beside giving its result, such as a warning.

A call that has had such an effect must be made anew each time, so its plan is not remembered.
"""

_count = 0


def note_effect() -> None:
    """Note an effect, or one that pandas may have had."""
    global _count
    _count += 1


def effects_so_far() -> int:
    """Return how often any thread has called `note_effect`."""
    return _count
