"""The rows between two steps of a running plan."""

from collections.abc import Callable, Hashable, Mapping

from ..runtime.memory import Space
from ..table.columns import Column, Loaded
from ..table.loading import load

Name = Hashable


class Frame:
    """Named columns of one length, each made only when a later step asks for it.

    So a column that nothing reads is never uploaded, and payload passes through the whole plan
    one column at a time.
    """

    def __init__(self, space: Space, size: int, makers: Mapping[Name, Callable[[], Column]]):
        self.space = space
        self.size = size
        self.names = tuple(makers)
        self._makers = makers
        self._kept: dict[Name, Loaded] = {}

    def read(self, name: Name) -> Loaded:
        """Return a column, and keep it for the next step that asks."""
        if name not in self._kept:
            self._kept[name] = load(self._makers[name](), self.space)
        return self._kept[name]

    def keep(self, name: Name, column: Loaded) -> None:
        """Hold a column that is at hand already, so that it need not be made."""
        self._kept[name] = column

    def release(self, name: Name) -> Column:
        """Return a column, loaded or not, and let go of it."""
        return self._kept.pop(name) if name in self._kept else self._makers[name]()

    def map(self, size: int, function: Callable[[Column], Column]) -> "Frame":
        """Return the frame of `size` rows that has `function` applied to every column."""

        def maker(name: Name) -> Callable[[], Column]:
            return lambda: function(self.release(name))

        return Frame(self.space, size, {name: maker(name) for name in self.names})
