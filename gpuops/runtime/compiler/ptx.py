"""Compile a kernel to PTX with llvmlite's NVPTX back end. No CUDA toolkit is involved."""

import re
from typing import Any

import llvmlite.binding as llvm

from .entry import Linker, SharedArray

_OLDEST_ARCHITECTURE = "sm_75"  # The driver compiles this PTX for any later GPU.
_GLOBAL_MEMORY = 1
_STATIC_SHARED_BYTES = 48 << 10

_MATCH_BIT = (
    "{ .reg .pred p; and.b32 $0, $1, $2; setp.ne.u32 p, $0, 0; "
    "vote.sync.ballot.b32 $0, p, 0xffffffff; @!p not.b32 $0, $0; }"
)
_NOTHING = "%r = add i32 0, 0"
_PRIMITIVES = {
    "thread_index()": "%r = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()",
    "block_index()": "%r = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()",
    "block_count()": "%r = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()",
    "barrier()": f"call void @llvm.nvvm.barrier0() {_NOTHING}",
    "sync_warp()": f"call void @llvm.nvvm.bar.warp.sync(i32 -1) {_NOTHING}",
    "pause()": f'call void asm sideeffect "nanosleep.u32 100;", ""() {_NOTHING}',
    "prefetch(ptr %at)": "%global = addrspacecast ptr %at to ptr addrspace(1) "
    'call void asm sideeffect "prefetch.global.L2 [$0];", "l"(ptr addrspace(1) %global) '
    + _NOTHING,
    "ballot(i32 %v)": "%p = icmp ne i32 %v, 0 "
    "%r = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %p)",
    "shuffle(i32 %v, i32 %n)": "%r = call i32 "
    "@llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %v, i32 %n, i32 31)",
    "shuffle_up(i32 %v, i32 %n)": "%r = call i32 "
    "@llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %v, i32 %n, i32 0)",
    "match_bit(i32 %v, i32 %n)": f'%r = call i32 asm sideeffect "{_MATCH_BIT}", '
    '"=r,r,r"(i32 %v, i32 %n) convergent',
    "match_word(i32 %v)": "%r = call i32 @llvm.nvvm.match.any.sync.i32(i32 -1, i32 %v)",
    "opaque(i32 %v)": '%r = call i32 asm sideeffect "mov.u32 $0, $1;", "=r,r"(i32 %v)',
}
# A GPU would read an unaligned word as eight bytes. This reads the one or two words that hold them.
LOAD_WORD = """
    define i64 @simt_load_word(ptr %at) alwaysinline {
      %address = ptrtoint ptr %at to i64
      %skew = and i64 %address, 7
      %down = sub i64 0, %skew
      %up = and i64 %down, 7
      %first = getelementptr i8, ptr %at, i64 %down
      %last = getelementptr i8, ptr %at, i64 %up
      %low = load i64, ptr %first, align 8
      %high = load i64, ptr %last, align 8
      %bits = shl i64 %skew, 3
      %word = call i64 @llvm.fshr.i64(i64 %high, i64 %low, i64 %bits)
      ret i64 %word
    }"""
# LLVM aborts the process on an intrinsic that it cannot lower, so list the known good ones.
_AVAILABLE = (
    r"dynamic_shared$|llvm\.(nvvm|lifetime|assume|experimental\.noalias|mem(cpy|set|move)"
    r"|[su](min|max|cmp)|abs|[su](add|sub|mul)|ct(pop|lz|tz)|bswap|bitreverse|fsh[lr]|sqrt|fabs"
    r"|floor|ceil|trunc|rint|copysign|minnum|maxnum|is\.fpclass|vector\.reduce)\b"
)
_ATOMIC = re.compile(
    r"^(\s*(?:%\S+ = )?(?:atomicrmw|cmpxchg|load atomic|store atomic|fence)\b.*?) "
    r"(monotonic|seq_cst)\b",
    re.MULTILINE,
)


def compile_to_ptx(call: Any, threads: int, resident: int) -> tuple[str, int]:
    """Return a kernel's PTX, and the dynamic shared memory to launch it with."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("nvptx64-nvidia-cuda")
    machine = target.create_target_machine(_OLDEST_ARCHITECTURE, opt=3)
    linker = Linker(call, machine, takes_task=False, address_space=_GLOBAL_MEMORY)
    # llvmlite cannot spell a scope, and the default is system-wide.
    linker.module = llvm.parse_assembly(
        _ATOMIC.sub(r'\1 syncscope("device") \2', str(linker.module))
    )

    primitives = {**_PRIMITIVES, "block_threads()": f"%r = add i32 0, {threads}"}
    definitions = [
        f"define i32 @simt_{head} alwaysinline {{ {body} ret i32 %r }}"
        for head, body in primitives.items()
    ]
    shared, dynamic_bytes = _define_shared(linker.shared_arrays(threads))
    name = "gpuops_" + re.sub(r"\W", "", linker.name.strip("_"), flags=re.ASCII)
    entry = _define_entry(name, linker.word_count, threads, resident)
    linker.complete("\n".join([*definitions, LOAD_WORD, *shared, entry]), name)
    linker.optimise(3)
    linker.require_only(_AVAILABLE, "a GPU")
    return machine.emit_assembly(linker.module), dynamic_bytes


def _define_shared(arrays: list[SharedArray]) -> tuple[list[str], int]:
    """Separate arrays tell LLVM that they do not overlap, but stop at 48 KB in all."""
    total = max((array.offset + array.nbytes for array in arrays), default=0)
    is_dynamic = total > _STATIC_SHARED_BYTES
    lines = ["@dynamic_shared = external addrspace(3) global [0 x i8], align 16"]
    for number, (symbol, offset, nbytes) in enumerate(arrays):
        lines.append(f"@shared{number} = addrspace(3) global [{nbytes} x i8] undef, align 16")
        base, start = ("@dynamic_shared", offset) if is_dynamic else (f"@shared{number}", 0)
        lines.append(f"""define ptr @{symbol}() alwaysinline {{
              %at = getelementptr i8, ptr addrspace(3) {base}, i32 {start}
              %generic = addrspacecast ptr addrspace(3) %at to ptr
              ret ptr %generic
            }}""")
    return lines, total if is_dynamic else 0


def _define_entry(name: str, word_count: int, threads: int, resident: int) -> str:
    parameters = ", ".join(f"i64 %word{i}" for i in range(word_count))
    stores = "\n".join(
        f"%at{i} = getelementptr i64, ptr %words, i32 {i}  store i64 %word{i}, ptr %at{i}"
        for i in range(word_count)
    )
    return f"""
        declare void @simt_body(i64, ptr)
        define ptx_kernel void @{name}({parameters}) convergent
            "nvvm.maxntid"="{threads}" "nvvm.minctasm"="{resident}" {{
          %words = alloca [{word_count} x i64]
          {stores}
          call void @simt_body(i64 0, ptr %words)
          ret void
        }}"""
