// CUB's device algorithms behind a C interface, for cub.py to call on CuPy arrays.
//
// Every function follows CUB's protocol: with null scratch it only sets `bytes`. Sizes, offsets
// and counts are 32-bit, which is CUB's fastest setting.

#include <cstdint>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_topk.cuh>
#include <cub/version.cuh>

#define EXPORT extern "C" __attribute__((visibility("default")))
#define ALGORITHM(name, ...) EXPORT cudaError_t name(void* scratch, size_t& bytes, __VA_ARGS__)

EXPORT int version() { return CUB_VERSION; }

EXPORT const char* error_text(cudaError_t error) { return cudaGetErrorString(error); }

#define SORT(dtype, Key)                                                    \
  ALGORITHM(sort_##dtype, const Key* keys, Key* sorted, int size) {         \
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, size); \
  }

SORT(uint32, uint32_t)
SORT(uint64, uint64_t)

#define SORT_BY_KEY(dtype, Key)                                                             \
  ALGORITHM(sort_by_key_##dtype, const Key* keys, const uint32_t* values, Key* sorted_keys, \
            uint32_t* sorted_values, int size, int bits) {                                  \
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values,       \
                                           sorted_values, size, 0, bits);                   \
  }

SORT_BY_KEY(uint64, uint64_t)
SORT_BY_KEY(int64, int64_t)
SORT_BY_KEY(float64, double)

ALGORITHM(segmented_sort, const uint32_t* keys, const int* offsets, uint32_t* sorted, int size,
          int segments) {
  return cub::DeviceSegmentedSort::SortKeys(scratch, bytes, keys, sorted, size, segments, offsets,
                                            offsets + 1);
}

ALGORITHM(segmented_radix_sort, const uint32_t* keys, const int* offsets, uint32_t* sorted,
          int size, int segments) {
  return cub::DeviceSegmentedRadixSort::SortKeys(scratch, bytes, keys, sorted, size, segments,
                                                 offsets, offsets + 1);
}

ALGORITHM(merge_sort, const uint32_t* keys, uint32_t* sorted, int size) {
  return cub::DeviceMergeSort::StableSortKeysCopy(scratch, bytes, keys, sorted, size,
                                                  cuda::std::less<>{});
}

ALGORITHM(top_k, const uint32_t* keys, uint32_t* largest, int size, int k) {
  namespace execution = cuda::execution;
  auto any_order = execution::require(execution::determinism::not_guaranteed,
                                      execution::output_ordering::unsorted);
  return cub::DeviceTopK::MaxKeys(scratch, bytes, keys, largest, size, k, any_order);
}

ALGORITHM(run_length_encode, const int64_t* keys, int64_t* labels, int* lengths, int* runs,
          int size) {
  return cub::DeviceRunLengthEncode::Encode(scratch, bytes, keys, labels, lengths, runs, size);
}

ALGORITHM(reduce_by_key, const int64_t* keys, const double* values, int64_t* labels, double* totals,
          int* runs, int size) {
  return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys, labels, values, totals, runs,
                                        cuda::std::plus<>{}, size);
}

ALGORITHM(select_flagged, const int64_t* items, const bool* flags, int64_t* kept, int* count,
          int size) {
  return cub::DeviceSelect::Flagged(scratch, bytes, items, flags, kept, count, size);
}

ALGORITHM(exclusive_scan, const int64_t* items, int64_t* sums, int size) {
  return cub::DeviceScan::ExclusiveSum(scratch, bytes, items, sums, size);
}

ALGORITHM(reduce, const double* items, double* total, int size) {
  return cub::DeviceReduce::Sum(scratch, bytes, items, total, size);
}

ALGORITHM(unit_histogram, const float* samples, int* counts, int size, int bins) {
  return cub::DeviceHistogram::HistogramEven(scratch, bytes, samples, counts, bins + 1, 0.0f, 1.0f,
                                             size);
}
