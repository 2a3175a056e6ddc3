"""Assemble kernels with NVIDIA's ptxas, which finds what LLVM and the emulator let through."""

import os
import subprocess

from gpuops.runtime.launch import driver

# The oldest, the most common and the newest, with the shared memory that one block may have.
ARCHITECTURES = {"sm_75": 64 << 10, "sm_90": 227 << 10, "sm_120": 99 << 10}


def assemble(call, shape, architecture):
    """Return ptxas' report on a kernel, or fail with its complaint."""
    ptx, dynamic_bytes = driver.ptx_for(call, shape)
    assert dynamic_bytes <= ARCHITECTURES[architecture], f"too much shared memory: {dynamic_bytes}"
    command = ["ptxas", "-v", f"-arch={architecture}", "-o", os.devnull, "-"]
    done = subprocess.run(command, input=ptx, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{driver.entry_name(ptx)} for {architecture}: {done.stderr}"
    return done.stderr
