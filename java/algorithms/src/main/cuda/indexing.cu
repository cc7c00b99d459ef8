// Each block takes one tile of the indices. Writes at random are several times as fast within the cache, so
// the grid's y cuts their targets into windows that fit there, and goes through all indices for each.
#include "numbers.cuh"
#include "report.cuh"

constexpr int items = 4;

inline __device__ long long firstOfThread() { return (long long) blockIdx.x * threads * items + threadIdx.x; }

struct Window {
  long long size, first;

  __device__ Window(long long size) : size(size), first(blockIdx.y * size) {}
  __device__ bool has(long long index) const { return (unsigned long long) (index - first) < size; }
};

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
template <bool isStreamed>
struct Indices {
  Number at[items];
  FirstOutside outside;

  __device__ Indices(Numbers all, long long count, long long limit) : outside{limit} {
    all.read<isStreamed>(at, firstOfThread(), threads, count - 1);
#pragma unroll
    for (int i = 0; i < items; i++) {
      if (position(i) >= count || !outside.admits(at[i], position(i))) at[i] = -1;
    }
  }

  static __device__ long long position(int item) { return firstOfThread() + item * threads; }
};

extern "C" __global__ __launch_bounds__(threads) void gather(const void* values, long long length, int width,
    const void* indices, int indexType, long long count, void* results, REPORT_PARAMETERS) {
  Indices<false> own({indices, indexType}, count, length);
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
    int indexType, long long count, void* results, long long length, long long window, unsigned* marks,
    REPORT_PARAMETERS) {
  bool hasRepeats = marks[0];
  if (hasRepeats && blockIdx.y > 0) return;
  Indices<true> own({indices, indexType}, count, length);
  if (!hasRepeats) {
#pragma unroll
    for (int i = 0; i < items; i++) own.at[i] = Window(window).has(own.at[i]) ? own.at[i] : -1;
    unsigned repeats = 0;
    withWidth(width, [&](auto sample) {
      using T = decltype(sample);
      T loaded[items];
#pragma unroll
      for (int i = 0; i < items; i++) loaded[i] = own.at[i] < 0 ? sample : __ldcs((const T*) values + own.position(i));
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
  if (blockIdx.y == 0) own.outside.tell(REPORT, BAD_INDEX);
}

// The table of winners has, for each index, 1 more than the last position that has it. It is a hash table
// unless it has a slot for each result. Any grid's x will do for these three.
template <class Position>
__global__ __launch_bounds__(threads) void clearWinners(const unsigned* marks, Position* winners, long long slots) {
  if (marks[0]) forEachIndex(slots, [&](long long slot) { winners[slot] = 0; });
}

template <class Position>
__global__ __launch_bounds__(threads) void findWinners(const unsigned* marks, Position* winners, long long slots,
    long long window, const void* indices, int indexType, long long count, long long length) {
  if (!marks[0]) return;
  using Unsigned = typename Order<Position>::Bits;
  Numbers all{indices, indexType};
  // Going backwards, most positions find that they have lost, and need no atomic operation.
  long long step = (long long) gridDim.x * threads * items;
  for (long long first = (count - 1) / step * step + firstOfThread(); first >= 0; first -= step) {
    Number at[items];
    Position held[items];
    all.read<true>(at, first, threads, count - 1);
    long long slot[items];
#pragma unroll
    for (int i = 0; i < items; i++) {
      slot[i] = slots == length ? at[i] : __umul64hi(at[i] * 0x9e3779b97f4a7c15ull, slots);
      bool isOwn = first + i * threads < count && (unsigned long long) at[i] < length && Window(window).has(slot[i]);
      held[i] = isOwn ? __ldcg(winners + slot[i]) : -1;
    }
#pragma unroll
    for (int i = 0; i < items; i++) {
      Position own = first + i * threads + 1;
      while (slots != length && held[i] >= 0) {
        if (held[i] == 0) held[i] = atomicCAS((Unsigned*) winners + slot[i], 0, own);
        if (held[i] == 0 || all[held[i] - 1] == at[i]) break;
        slot[i] = slot[i] + 1 == slots ? 0 : slot[i] + 1;
        held[i] = __ldcg(winners + slot[i]);
      }
      if (held[i] >= 0 && held[i] < own) atomicMax(winners + slot[i], own);
    }
  }
}

template <class Position>
__global__ __launch_bounds__(threads) void writeWinners(const unsigned* marks, const Position* winners,
    long long slots, const void* indices, int indexType, const void* values, int width, void* results,
    long long length) {
  if (!marks[0]) return;
  forEachIndex(slots, [&](long long slot) {
    long long position = __ldcs(winners + slot) - 1;
    if (position < 0) return;
    long long index = slots == length ? slot : Numbers{indices, indexType}[position];
    withWidth(width, [&](auto sample) {
      using T = decltype(sample);
      __stcs((T*) results + index, ((const T*) values)[position]);
    });
  });
}
