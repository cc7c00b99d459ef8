// Each block takes one tile of the indices.
#include "numbers.cuh"
#include "report.cuh"

constexpr int items = 4;

inline __device__ long long firstOfThread() { return (long long) blockIdx.x * threads * items + threadIdx.x; }

template <class Visit>
__device__ void withWidth(int width, Visit visit) {
  switch (width) {
    case 1: return visit(char());
    case 2: return visit(short());
    case 4: return visit(int());
    default: return visit(0LL);
  }
}

// This thread's indices. Each is -1 if it is past the end, or outside the limit.
struct Indices {
  Number at[items];
  FirstOutside outside;

  __device__ Indices(Numbers all, long long count, long long limit) : outside{limit} {
    all.read(at, firstOfThread(), threads, count - 1);
#pragma unroll
    for (int i = 0; i < items; i++) {
      if (position(i) >= count || !outside.admits(at[i], position(i))) at[i] = -1;
    }
  }

  static __device__ long long position(int item) { return firstOfThread() + item * threads; }
};

extern "C" __global__ __launch_bounds__(threads) void gather(const void* values, long long length, int width,
    const void* indices, int indexType, long long count, void* results, REPORT_PARAMETERS) {
  Indices own({indices, indexType}, count, length);
  withWidth(width, [&](auto sample) {
    using T = decltype(sample);
    T loaded[items];
#pragma unroll
    for (int i = 0; i < items; i++) loaded[i] = own.at[i] < 0 ? sample : ((const T*) values)[own.at[i]];
#pragma unroll
    for (int i = 0; i < items; i++) {
      if (own.at[i] >= 0) ((T*) results)[own.position(i)] = loaded[i];
    }
  });
  own.outside.tell(REPORT, BAD_INDEX);
}

// Sets marks[0] if an index repeats, and then leaves the work to the kernels below. The other marks are
// zeroed, and have a bit for each result.
extern "C" __global__ __launch_bounds__(threads) void scatter(const void* values, int width, const void* indices,
    int indexType, long long count, void* results, long long length, unsigned* marks, REPORT_PARAMETERS) {
  Indices own({indices, indexType}, count, length);
  if (!marks[0]) {
    unsigned repeats = 0;
    withWidth(width, [&](auto sample) {
      using T = decltype(sample);
      T loaded[items];
#pragma unroll
      for (int i = 0; i < items; i++) loaded[i] = ((const T*) values)[min(own.position(i), count - 1)];
#pragma unroll
      for (int i = 0; i < items; i++) {
        if (own.at[i] >= 0) ((T*) results)[own.at[i]] = loaded[i];
      }
    });
#pragma unroll
    for (int i = 0; i < items; i++) {
      unsigned bit = 1u << (own.at[i] & 31);
      if (own.at[i] >= 0) repeats |= atomicOr(marks + 1 + (own.at[i] >> 5), bit) & bit;
    }
    if (repeats) marks[0] = 1;
  }
  own.outside.tell(REPORT, BAD_INDEX);
}

// The table of winners has, for each index, 1 more than the last position that has it. It is a hash table
// unless it has a slot for each result. Any grid will do for these three.
extern "C" __global__ __launch_bounds__(threads) void clearWinners(
    const unsigned* marks, long long* winners, long long slots) {
  if (marks[0]) forEachIndex(slots, [&](long long slot) { winners[slot] = 0; });
}

extern "C" __global__ __launch_bounds__(threads) void findWinners(const unsigned* marks, long long* winners,
    long long slots, const void* indices, int indexType, long long count, long long length) {
  if (!marks[0]) return;
  Numbers all{indices, indexType};
  // Going backwards, most positions find that they have lost, and need no atomic operation.
  forEachIndex(count, [&](long long i) {
    long long own = count - i, index = all[own - 1];
    if ((unsigned long long) index >= length) return;
    long long slot = slots == length ? index : __umul64hi(index * 0x9e3779b97f4a7c15ull, slots);
    for (;; slot = slot + 1 == slots ? 0 : slot + 1) {
      long long held = __ldcg(winners + slot);
      if (slots != length && held == 0) held = atomicCAS((unsigned long long*) winners + slot, 0, own);
      if (slots == length || held == 0 || all[held - 1] == index) {
        if (held < own) atomicMax(winners + slot, own);
        return;
      }
    }
  });
}

extern "C" __global__ __launch_bounds__(threads) void writeWinners(const unsigned* marks, const long long* winners,
    long long slots, const void* indices, int indexType, const void* values, int width, void* results,
    long long length) {
  if (!marks[0]) return;
  forEachIndex(slots, [&](long long slot) {
    long long position = winners[slot] - 1;
    if (position < 0) return;
    long long index = slots == length ? slot : Numbers{indices, indexType}[position];
    withWidth(width, [&](auto sample) {
      using T = decltype(sample);
      ((T*) results)[index] = ((const T*) values)[position];
    });
  });
}
