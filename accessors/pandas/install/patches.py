"""The record of what `install` has changed in pandas' classes and modules."""

import contextlib
import os
import threading
from typing import Any

from ...dispatch.fallback import takes_the_faster

LOCK = threading.RLock()
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

# What `end` does, from the last to the first.
undoing = contextlib.ExitStack()
is_installed = False
takes_any_size = False
_replaced: set[tuple[Any, str]] = set()
_ABSENT = object()


def begin() -> bool:
    """Allow changes. Return False if they have been made already."""
    global is_installed, takes_any_size
    if is_installed:
        return False
    is_installed, takes_any_size = True, not takes_the_faster()
    return True


def end() -> None:
    """Take every change back."""
    global is_installed
    with LOCK:
        is_installed = False
        undoing.close()
        _replaced.clear()


def fewest(gaining: float) -> float:
    """Return the size from which a call is looked at, if it can gain from this one on."""
    return 1 if takes_any_size else gaining


def is_replaced(home: Any, name: str) -> bool:
    """Whether `replace` has set this attribute."""
    return (home, name) in _replaced


def replace(home: Any, name: str, ours: Any) -> None:
    """Set an attribute of a class or a module, unless that has been done."""
    with LOCK:
        if is_installed and (home, name) not in _replaced:
            _replaced.add((home, name))
            undoing.callback(_restore, home, name, ours, vars(home).get(name, _ABSENT))
            setattr(home, name, ours)


def _restore(home: Any, name: str, ours: Any, theirs: Any) -> None:
    if vars(home).get(name) is not ours:  # The program has put its own there since.
        return
    if theirs is _ABSENT:
        delattr(home, name)
    else:
        setattr(home, name, theirs)
