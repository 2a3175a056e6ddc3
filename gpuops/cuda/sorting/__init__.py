"""The kernels that the radix sort and the segmented sort choose among."""
