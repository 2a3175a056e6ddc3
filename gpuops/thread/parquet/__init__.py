"""Decoding one Parquet page, by a team of threads: a block of a GPU, or a lone thread of a CPU.

A team has a `rank` for each member and a `size`, and these methods:

- `word(address)`: the eight bytes at any address.
- `unpack(address, width, count, lookup)`: pass bit-packed codes to a `Lookup`.
- `copy(target, source, count)`: copy bytes between addresses.
- `sync()`, and `sums(value)`, which returns the total of the earlier members and of all.
- `share(chain, start, end)`: a member's part of a chain of records, as in `block.chains`.

All members must make the last three calls together.
"""
