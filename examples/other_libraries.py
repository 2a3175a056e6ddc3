"""Pass arrays between gpuops, CuPy and PyTorch without copying them. It needs a GPU and PyTorch.

Events arrive at random, more often in the busy half of each cycle. gpuops bins them, and the
other libraries look for the cycle in those counts.
"""

import cupy
import torch

import gpuops

EVENTS, BINS, CYCLES = 5_000_000, 4096, 24


def main() -> None:
    """Find the cycle by an FFT, fit it by least squares, and smooth it by a convolution."""
    random = cupy.random.default_rng(0)  # cuRAND's output goes straight into a primitive,
    times = random.random(EVENTS)
    is_kept = random.random(EVENTS) < 0.6 + 0.4 * cupy.sin(2 * cupy.pi * CYCLES * times)
    times = gpuops.select(times, is_kept)
    counts, edges = gpuops.histogram(times, BINS, (0, 1), weights=cupy.ones_like(times))

    spectrum = abs(cupy.fft.rfft(counts))  # and a primitive's into cuFFT,
    cycles = int(gpuops.reduce(spectrum[1:], "argmax")) + 1
    print(f"FFT: {cycles} cycles")

    wave = cupy.sin(2 * cupy.pi * cycles * edges[:-1])
    basis = cupy.stack([cupy.ones(BINS), wave])
    level, swing = cupy.linalg.solve(basis @ basis.T, basis @ counts).tolist()  # cuBLAS, cuSOLVER,
    print(f"least squares: {level:.0f} events a bin, give or take {swing:.0f}")

    shuffled = random.poisson(counts)  # cuRAND again,
    print(f"resampled: {int(gpuops.reduce(shuffled)):,} events for {len(times):,}")

    signal = torch.from_dlpack(counts)  # and PyTorch, which sees the very same memory.
    assert signal.data_ptr() == counts.data.ptr
    window = torch.full((1, 1, 15), 1 / 15, dtype=signal.dtype, device=signal.device)
    smooth = torch.nn.functional.conv1d(signal[None, None], window)[0, 0]
    peaks, _ = gpuops.top_k(smooth, 3)  # A tensor in gives a tensor out.
    print(f"convolution: the highest smoothed counts are {peaks.round().tolist()}")
    assert cycles == CYCLES


if __name__ == "__main__":
    main()
