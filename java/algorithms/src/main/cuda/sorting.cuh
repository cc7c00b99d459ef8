// A radix sort by CUB's "onesweep": one pass counts all digits, and then one pass sorts by each.
// Each type of key has a file of its own, so that a sort loads no code for the others.
#pragma once

#include <cub/agent/agent_radix_sort_histogram.cuh>
#include <cub/agent/agent_radix_sort_onesweep.cuh>
#include <cub/block/block_scan.cuh>

#include "order.cuh"

static_assert(CUB_VERSION == 300001, "CUB's agents may change in any version, so check each use here");

// CUB's own order has negative NaNs first, and takes -0.0 for 0.0. This type gives it ours.
template <class T>
struct Key {
  T value;
};

CUB_NAMESPACE_BEGIN
template <class T>
struct NumericTraits<Key<T>> {
  using UnsignedBits = typename Order<T>::Bits;
  static constexpr UnsignedBits LOWEST_KEY = Order<T>::decode(0);
  static constexpr UnsignedBits MAX_KEY = Order<T>::decode(Order<T>::allOnes);
  static __device__ UnsignedBits TwiddleIn(UnsignedBits raw) { return Order<T>::encode(raw); }
  static __device__ UnsignedBits TwiddleOut(UnsignedBits encoded) { return Order<T>::decode(encoded); }
};

// CUB sorts by the digits of this encoding, and the keys keep their own bits.
template <class T>
struct BaseDigitExtractor<Key<T>, false> {
  using UnsignedBits = typename Order<T>::Bits;
  static __device__ UnsignedBits ProcessFloatMinusZero(UnsignedBits key) { return Order<T>::rankOfEncoded(key); }
};
CUB_NAMESPACE_END

using Offset = unsigned long long;
constexpr int digitBits = 8;
constexpr int digits = 1 << digitBits;
constexpr int countingThreads = 128;
constexpr int sortingThreads = 384;

// The keys of one thread, as CUB has them for sm_90. Sorter.java has the same.
constexpr __host__ __device__ int itemsFor(int keyBytes, int valueBytes) {
  return keyBytes == 4 ? (valueBytes == 0 ? 19 : valueBytes == 4 ? 17 : 14) : (valueBytes < 8 ? 15 : 12);
}

// Adds to 256 bins for each byte of the keys. Any grid will do.
template <class T>
__global__ __launch_bounds__(countingThreads) void countDigits(const T* keys, Offset length, Offset* bins) {
  using Policy = cub::AgentRadixSortHistogramPolicy<countingThreads, 16, 1, T, digitBits>;
  using Agent = cub::detail::radix_sort::AgentRadixSortHistogram<Policy, false, Key<T>, Offset>;
  __shared__ typename Agent::TempStorage storage;
  Agent(storage, bins, (const Key<T>*) keys, length, 0, 8 * sizeof(T)).Process();
}

// Each block turns the counts of one byte into the places where its digits begin.
extern "C" __global__ __launch_bounds__(digits) void scanBins(Offset* bins) {
  __shared__ typename cub::BlockScan<Offset, digits>::TempStorage storage;
  Offset own = bins[blockIdx.x * digits + threadIdx.x];
  cub::BlockScan<Offset, digits>(storage).ExclusiveSum(own, own);
  bins[blockIdx.x * digits + threadIdx.x] = own;
}

template <int items>
struct TileOfSort {
  static constexpr int BLOCK_THREADS = sortingThreads;
  static constexpr int ITEMS_PER_THREAD = items;
};

// Moves one portion of the keys to their places by one byte, and writes where the next portion's digits
// begin, unless nextBins is null. The status is zeroed, and has 256 entries for each block and one more.
template <class T, int valueBytes>
__global__ __launch_bounds__(sortingThreads) void sortByDigit(const T* keys, const void* values, int length,
    int byte, int* status, const Offset* bins, Offset* nextBins, T* sortedKeys, void* sortedValues) {
  using Value = ::cuda::std::conditional_t<valueBytes == 0, cub::NullType,
      ::cuda::std::conditional_t<valueBytes == 4, unsigned, unsigned long long>>;
  using Policy = cub::AgentRadixSortOnesweepPolicy<0, 0, T, 1, cub::RADIX_RANK_MATCH_EARLY_COUNTS_ANY,
      cub::BLOCK_SCAN_RAKING_MEMOIZE, cub::RADIX_SORT_STORE_DIRECT, digitBits,
      TileOfSort<itemsFor(sizeof(T), valueBytes)>>;
  using Agent = cub::detail::radix_sort::AgentRadixSortOnesweep<Policy, false, Key<T>, Value, Offset, int>;
  __shared__ typename Agent::TempStorage storage;
  Agent(storage, status, status + gridDim.x * digits, nextBins, bins, (Key<T>*) sortedKeys,
      (const Key<T>*) keys, (Value*) sortedValues, (const Value*) values, length, byte * digitBits, digitBits)
      .Process();
}
