"""A GPU made of CPU coroutines, with which a machine that has none tests and compiles GPU code.

It runs the kernels' LLVM IR from before NVPTX, with sequentially consistent memory. Warps and a few
blocks advance in random order, which exposes most missing barriers. Fresh memory is poisoned, and
reading past the end of an array crashes the process. It does not replace a run on a GPU.
"""
