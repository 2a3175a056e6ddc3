"""A differential fuzzer: random data and calls, answered by gpuops and by pandas or pyarrow.

A case is made from its number alone, so a number reproduces it under the same library versions.
"""
