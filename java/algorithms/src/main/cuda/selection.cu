#include <cub/block/block_scan.cuh>

#include "chunks.cuh"
#include "order.cuh"

// Writes for each block how many of its flags are set.
extern "C" __global__ __launch_bounds__(threads) void countFlags(
    const signed char* flags, long long length, long long* counts) {
  int own = 0;
  forEachOf(Chunk(length), flags, [&](long long, signed char flag) { own += flag != 0; });
  long long count = sumOfBlock<long long>(own);
  if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

// Follows countFlags with the same grid. Values past the room are counted, but not written. With no
// values, it writes the indices.
template <class T>
__global__ __launch_bounds__(threads) void compact(const T* values, const signed char* flags,
    long long length, const long long* counts, T* results, long long room, long long* total) {
  using Scan = cub::BlockScan<int, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scan;
  // Each warp takes a run of the tile, 32 neighbours at a time.
  int lane = threadIdx.x % 32, first = threadIdx.x / 32 * 32 * items + lane;

  Chunk chunk(length);
  long long beforeTile = sumBeforeBlock(counts);
  for (long long start = chunk.begin; start < chunk.end; start += tile) {
    int size = chunk.sizeOfTile(start), ofWarp = 0, beforeWarp, ofTile;
    bool isSet[items];
    T own[items];
#pragma unroll
    for (int i = 0; i < items; i++) isSet[i] = first + 32 * i < size && flags[start + first + 32 * i];
#pragma unroll
    for (int i = 0; i < items; i++) {
      if (isSet[i]) own[i] = values ? values[start + first + 32 * i] : T(start + first + 32 * i);
      ofWarp += __popc(__ballot_sync(~0u, isSet[i]));
    }
    Scan(scan).ExclusiveSum(lane == 31 ? ofWarp : 0, beforeWarp, ofTile);
    long long next = beforeTile + beforeWarp;
#pragma unroll
    for (int i = 0; i < items; i++) {
      unsigned set = __ballot_sync(~0u, isSet[i]);
      long long place = next + __popc(set & ((1u << lane) - 1));
      if (isSet[i] && place < room) results[place] = own[i];
      next += __popc(set);
    }
    beforeTile += ofTile;
    __syncthreads();
  }
  if (threadIdx.x == 0 && blockIdx.x == gridDim.x - 1) *total = beforeTile;
}

constexpr int mostK = 1024;
constexpr int itemsOfTopK = mostK / threads;
constexpr unsigned noColumn = ~0u;

// The entries that may be among a block's best. It has room for mostK of them, and one tile more.
template <class Bits>
struct Shortlist {
  Bits merits[2 * mostK];
  unsigned columns[2 * mostK];
  int count;

  // A bitonic sort, with the best first and ties by column. All threads call it after a barrier.
  __device__ void keepBest(int k) {
    int used = count, size = 1;
    while (size < used) size *= 2;
    for (int i = used + threadIdx.x; i < size; i += threads) merits[i] = 0, columns[i] = noColumn;
    __syncthreads();
    if (threadIdx.x == 0) count = min(used, k);
    for (int run = 2; run <= size; run *= 2) {
      for (int gap = run / 2; gap > 0; gap /= 2) {
        for (int pair = threadIdx.x; pair < size / 2; pair += threads) {
          int low = 2 * pair - (pair & (gap - 1)), high = low + gap;
          Bits a = merits[low], b = merits[high];
          unsigned ofA = columns[low], ofB = columns[high];
          if ((b > a || (b == a && ofB < ofA)) == !(low & run)) {
            merits[low] = b, merits[high] = a, columns[low] = ofB, columns[high] = ofA;
          }
        }
        __syncthreads();
      }
    }
    __syncthreads();
  }
};

// Each block writes the columns of the k best in one part of one row, in order, and then -1 if it has too
// few. A row's parts divide its columns, or else its `length` candidates from an earlier round.
template <class T>
__global__ __launch_bounds__(threads) void topK(const T* values, long long columns, const int* candidates,
    long long length, int parts, int k, bool wantsMin, int* bestColumns, T* bestValues) {
  using Bits = typename Order<T>::Bits;
  __shared__ Shortlist<Bits> list;
  long long row = blockIdx.x / parts, size = (length + parts - 1) / parts;
  long long begin = blockIdx.x % parts * size, end = min(length, begin + size);
  values += row * columns;
  if (threadIdx.x == 0) list.count = 0;
  __syncthreads();

  // A later entry that only equals the k-th best has a higher column, and so loses.
  Bits toBeat = 0;
  bool hasK = false;
  int crowded = min(mostK, max(threads, 2 * k));
  for (long long start = begin; start < end; start += mostK) {
    unsigned column[itemsOfTopK];
    T own[itemsOfTopK];
#pragma unroll
    for (int i = 0; i < itemsOfTopK; i++) {
      long long at = start + i * threads + threadIdx.x;
      column[i] = at >= end ? noColumn : candidates ? candidates[row * length + at] : at;
      if (column[i] != noColumn) own[i] = values[column[i]];
    }
    bool isCrowded = false;
#pragma unroll
    for (int i = 0; i < itemsOfTopK; i++) {
      if (column[i] == noColumn) continue;
      Bits merit = wantsMin ? ~Order<T>::rank(own[i]) : Order<T>::rank(own[i]);
      if (!hasK || merit > toBeat) {
        int place = atomicAdd(&list.count, 1);
        list.merits[place] = merit, list.columns[place] = column[i];
        isCrowded |= place >= crowded;
      }
    }
    if (__syncthreads_or(isCrowded)) {
      list.keepBest(k);
      hasK = true, toBeat = list.merits[k - 1];
    }
  }
  list.keepBest(k);
  for (int i = threadIdx.x; i < k; i += threads) {
    long long place = (long long) blockIdx.x * k + i;
    bestColumns[place] = i < list.count ? list.columns[i] : noColumn;
    if (bestValues) bestValues[place] = values[list.columns[i]];
  }
}
