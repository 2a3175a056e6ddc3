"""Learn what a function queues on a GPU, so that it can be queued again without that function.

The function is rehearsed on a stand-in for the GPU that runs nothing. Its arrays have addresses
that name a *slot*: an input, an allocation or the scratch. Each performance fills the slots anew.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..language.arrays import DeviceArray
from ..memory.gpu import ALIGNMENT, BlockShape, Gpu, Launcher, Send

_BYTE, _COUNT = np.dtype(np.uint8), np.dtype(np.int64)
_FIRST_ADDRESS, _SLOT_BITS, _MOST_SLOTS = 0x5EED << 48, 40, 256
SCRATCH, INBOX, FIRST_ARRAY = range(3)  # The slots.


class UnrehearsableError(Exception):
    """What the function does depends on the values in its arrays, or on more than their places."""


class Address(int):
    """A place in a slot. Its type tells it from a kernel's numbers."""

    def __add__(self, offset: int) -> "Address":
        return Address(int(self) + int(offset))

    def split(self) -> tuple[int, int]:
        """Return the slot, and the offset in it."""
        return divmod(self - _FIRST_ADDRESS, 1 << _SLOT_BITS)


class _Step(NamedTuple):
    """A launch, and for each word that is an address: its position, slot and offset."""

    launcher: Launcher
    blocks: int
    words: list[int]
    addresses: list[tuple[int, int, int]]


class Rehearsal(Gpu):
    """Stands in for `gpu` while a function runs, and can then `perform` what that queued.

    The function may wait once, at its end:

    - for a "length", and is told that it is the greatest possible;
    - for a "refusal", and is told that there is none;
    - for its "answer", and gets the rehearsal in its place.
    """

    def __init__(self, gpu: Gpu) -> None:
        super().__init__()
        self.gpu, self.multiprocessors, self.shared_bytes = (
            gpu,
            gpu.multiprocessors,
            gpu.shared_bytes,
        )
        self.waits_for: str | None = None
        self._wait: Callable[..., Any] = gpu.is_refused
        self._slots, self._scratch_bytes = FIRST_ARRAY, 0
        self._allocations: list[int] = []
        self._steps: list[_Step] = []

    def given(self, size: int, dtype: np.dtype[Any]) -> DeviceArray:
        """Return the stand-in for the next input. They all come before any allocation."""
        return DeviceArray(self, self._next_slot(size * dtype.itemsize), size, dtype, None)

    def perform(self, addresses: list[int], owners: list[Any]) -> Any:
        """Queue the work, and return what was waited for.

        Both lists have an entry for each slot up to the last input. The allocations are added.
        """
        gpu = self.gpu
        for nbytes in self._allocations:
            address, owner = gpu.allocate(nbytes)
            addresses.append(address)
            owners.append(owner)
        if self._scratch_bytes:
            owners[SCRATCH] = scratch = gpu.scratch(self._scratch_bytes, _BYTE)
            addresses[SCRATCH] = scratch.address

        def queue(inbox: DeviceArray | None = None) -> None:
            addresses[INBOX] = 0 if inbox is None else inbox.address
            for launcher, blocks, rehearsed, places in self._steps:
                words = rehearsed.copy()
                for at, slot, offset in places:
                    words[at] = addresses[slot] + offset
                launcher(blocks, words)

        return self._wait(queue) if self.waits_for else queue()

    def allocate(self, nbytes: int) -> tuple[int, object]:
        self._allocations.append(nbytes)
        return self._next_slot(nbytes), None

    def scratch(self, size: int, dtype: np.dtype[Any]) -> DeviceArray:
        address = _start_of(SCRATCH) + self._scratch_bytes
        self._scratch_bytes += -(-size * dtype.itemsize // ALIGNMENT) * ALIGNMENT
        return DeviceArray(self, address, size, dtype, None)

    def load(self, call: Hashable, shape: BlockShape) -> Launcher:
        launcher = self.gpu.launcher(call, shape)
        return lambda blocks, words: self._note(launcher, blocks, words)

    def clear(self, address: int, nbytes: int) -> None:
        self._note(lambda _, words: self.gpu.clear(*words), 0, [address, nbytes])

    def copy(self, target: int, source: int, nbytes: int) -> None:
        if not (isinstance(target, Address) and isinstance(source, Address)):
            raise UnrehearsableError
        self._note(lambda _, words: self.gpu.copy(*words), 0, [target, source, nbytes])

    def receive_length(self, most: int, send: Send) -> int:
        self._end_with("length", send, _COUNT)
        self._wait = functools.partial(self.gpu.receive_length, most)
        return most

    def is_refused(self, send: Send) -> bool:
        self._end_with("refusal", send, _COUNT)
        return False

    def receive_answer(
        self, dtype: np.dtype[Any], convert: Callable[[Any], Any], send: Send
    ) -> Any:
        self._end_with("answer", send, dtype)
        self._wait = functools.partial(self.gpu.receive_answer, dtype, convert)
        return self

    def _end_with(self, waited_for: str, send: Send, dtype: np.dtype[Any]) -> None:
        send(DeviceArray(self, _start_of(INBOX), 1, dtype, None))
        self.waits_for = waited_for

    def _next_slot(self, nbytes: int) -> Address:
        if nbytes >> _SLOT_BITS or self._slots == _MOST_SLOTS:
            raise UnrehearsableError
        self._slots += 1
        return _start_of(self._slots - 1)

    def _note(self, launcher: Launcher, blocks: int, words: list[int]) -> None:
        places = [(at, *word.split()) for at, word in enumerate(words) if type(word) is Address]
        # Arithmetic may have made a plain number of an address.
        like_addresses = sum(_start_of(0) <= word < _start_of(_MOST_SLOTS) for word in words)
        if self.waits_for or like_addresses != len(places):
            raise UnrehearsableError
        self._steps.append(_Step(launcher, blocks, words, places))

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnrehearsableError

    bind_thread = trim = pin = free_bytes = copy_calls = event = record = synchronize = _refuse
    upload = download = _refuse


def _start_of(slot: int) -> Address:
    return Address(_FIRST_ADDRESS + (slot << _SLOT_BITS))
