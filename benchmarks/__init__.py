"""Benchmarks beside the peers. Run them from the checkout: `python -m benchmarks.frames`."""
