"""A differential fuzzer: random data and calls, answered by gpuops and by pandas or pyarrow.

A case is made from its family and its number alone, so these repeat it under the same library
versions. The fuzzer uses only the public names of gpuops.
"""
