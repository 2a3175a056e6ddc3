"""Undo the copies that Python makes of a function's last call.

From 3.12 on, a short ending is copied into each branch that leads to it. With
`return total(x if inside else 0)`, a block's threads would wait at two different barriers.
"""

import dis
from collections.abc import Hashable, Iterator
from types import FunctionType

_EXTEND, _JUMP, _NOP = (dis.opmap[name] for name in ("EXTENDED_ARG", "JUMP_FORWARD", "NOP"))


def with_endings_joined(function: FunctionType) -> FunctionType:
    """Return the same function, in which each copy of an ending jumps to the last one."""
    code, last_copies = bytearray(function.__code__.co_code), dict[Hashable, int]()
    for ending, start, stop in _endings(function):
        if (target := last_copies.setdefault(ending, start)) != start:
            high, low = divmod((target - start) // 2 - 2, 256)
            code[start:stop] = [_EXTEND, high, _JUMP, low] + [_NOP, 0] * ((stop - start) // 2 - 2)
    joined = FunctionType(
        function.__code__.replace(co_code=bytes(code)),
        function.__globals__,
        argdefs=function.__defaults__,
        closure=function.__closure__,
    )
    joined.__kwdefaults__ = function.__kwdefaults__
    return joined


def _endings(function: FunctionType) -> Iterator[tuple[Hashable, int, int]]:
    """Yield each straight run that makes a call and then returns, with the bytes that it spans.

    They come from the last start to the first, so a run follows those that it contains.
    """
    ending: tuple[Hashable, ...] = ()
    stop, has_call = 0, False
    for step in reversed([*dis.get_instructions(function)]):
        if step.opname.startswith("RETURN"):
            ending, stop, has_call = (), step.offset + 2, False
        elif step.opcode in dis.hasjrel:
            stop = 0
        if stop:
            ending = (step.opcode, step.arg, step.positions), ending
            has_call |= step.opname.startswith("CALL")
            if has_call:
                yield ending, step.offset, stop
        if step.is_jump_target:
            stop = 0
