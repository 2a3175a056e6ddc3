"""Every name of Dask's that gpuops uses and Dask does not promise to keep.

A name that this version of Dask lacks has a stand-in, which raises UnsupportedError when it is
called. So the import works, and the calls that need the name go to Dask.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar, NoReturn

from dask.task_spec import List, Task, TaskRef

from ...runtime.errors import UnsupportedError

_EXPRESSIONS = "dask.dataframe.dask_expr"
# What the classes below define or read of their base.
_HOOKS = ("_parameters", "_meta", "_name", "_funcname", "_divisions", "_task")
_REWRITES = ("_simplify_up", "_lower")


class _Missing:
    name: ClassVar[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError(f"this version of Dask lacks {cls.name}")


def _find(module: str, name: str, *attributes: str) -> Any:
    try:
        found = getattr(import_module(module), name)
        for attribute in attributes:
            getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        lacking = f"{module}.{name}" + (f".{error.name}" if error.name in attributes else "")
        return type(name, (_Missing,), {"name": lacking})
    return found


def require(*names: Any) -> None:
    """Decline now if one of these names, which are needed only later, is missing."""
    for each in names:
        if isinstance(each, type) and issubclass(each, _Missing):
            each()


new_collection = _find(_EXPRESSIONS, "new_collection")
are_co_aligned = _find(f"{_EXPRESSIONS}._expr", "are_co_aligned")
Expr: Any = _find(f"{_EXPRESSIONS}._expr", "Expr", *_HOOKS, *_REWRITES)
Filter = _find(f"{_EXPRESSIONS}._expr", "Filter")
Head = _find(f"{_EXPRESSIONS}._expr", "Head")
Tail = _find(f"{_EXPRESSIONS}._expr", "Tail")
Shuffle = _find(f"{_EXPRESSIONS}._shuffle", "Shuffle")
has_known_categories = _find("dask.dataframe.utils", "has_known_categories")
sync = _find("distributed.utils", "sync")


class _Stage(Expr):
    """A step that Dask's optimiser moves nothing through."""

    @property
    def _meta(self) -> Any:
        return self.operand("meta")

    @property
    def _funcname(self) -> str:
        return self.job.label


class Numbered(_Stage):
    """Calls `job(partition, its number)`, with the lone partition of `shared` if there is one."""

    _parameters = ("frame", "shared", "job", "meta")

    def _divisions(self) -> tuple[None, ...]:
        return (None,) * (self.frame.npartitions + 1)

    def _task(self, name: Any, index: int) -> Task:
        shared = [] if self.shared is None else [TaskRef((self.shared._name, 0))]
        return Task(name, self.job, TaskRef((self.frame._name, index)), index, *shared)


class Combined(_Stage):
    """Calls `job` on each list of `fan_in` consecutive partitions, or with None on all of them."""

    _parameters = ("frame", "fan_in", "job", "meta")

    @property
    def _width(self) -> int:
        # The optimiser may still change the number of partitions, after the tree is written.
        return self.fan_in or self.frame.npartitions

    def _divisions(self) -> tuple[None, ...]:
        return (None,) * (-(-self.frame.npartitions // self._width) + 1)

    def _task(self, name: Any, index: int) -> Task:
        parts = range(self.frame.npartitions)[index * self._width :][: self._width]
        return Task(name, self.job, List(*(TaskRef((self.frame._name, at)) for at in parts)))


class Sorted(Expr):
    """Marks `frame` as sorted, so that `head` and `tail` look beyond one partition.

    `end(frame, "head" or "tail", n)` gives the collection that stands for such a call.
    """

    _parameters = ("frame", "end")
    end: Callable[[Any, str, int], Any]

    @property
    def _meta(self) -> Any:
        return self.frame._meta

    def _divisions(self) -> tuple[Any, ...]:
        return self.frame.divisions

    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        if isinstance(parent, Head | Tail):
            side = "head" if isinstance(parent, Head) else "tail"
            return self.end(new_collection(self.frame), side, parent.n).expr
        if type(parent) is Filter and parent.frame._name == self._name:
            return Sorted(Filter(self.frame, parent.predicate), self.end)
        return None

    def _lower(self) -> Any:
        return self.frame
