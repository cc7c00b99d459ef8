// Each block takes one chunk of the input, a tile at a time. The chunks depend only on the length and
// the grid, and not on timing or alignment, so a sum is the same on every run.
#pragma once

#include <cub/block/block_reduce.cuh>

constexpr int threads = 256;
constexpr int items = 16;
constexpr int tile = threads * items;

struct Chunk {
  long long begin, end;

  __device__ Chunk(long long length) {
    long long size = ((length + tile - 1) / tile + gridDim.x - 1) / gridDim.x * tile;
    begin = min(length, blockIdx.x * size);
    end = min(length, begin + size);
  }

  __device__ int sizeOfTile(long long start) const { return min(end - start, (long long) tile); }
};

// A second pass is a dependent launch: it may begin as soon as the first has, and waits here for its end.
inline __device__ void followKernelInFront() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Calls visit(index, value) for this thread's share of the chunk, by rising index.
template <class T, class Visit>
__device__ void forEachOf(Chunk chunk, const T* values, Visit visit) {
  long long start = chunk.begin;
  for (; start + tile <= chunk.end; start += tile) {
    T loaded[items];
#pragma unroll
    for (int i = 0; i < items; i++) loaded[i] = values[start + i * threads + threadIdx.x];
#pragma unroll
    for (int i = 0; i < items; i++) visit(start + i * threads + threadIdx.x, loaded[i]);
  }
  // Loading four at a time hides their latency, which is all that a second pass costs.
  for (start += threadIdx.x; start < chunk.end; start += 4 * threads) {
    T loaded[4];
#pragma unroll
    for (int i = 0; i < 4; i++) loaded[i] = values[min(start + i * threads, chunk.end - 1)];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      if (start + i * threads < chunk.end) visit(start + i * threads, loaded[i]);
    }
  }
}

// Only thread 0 gets the result.
template <class T>
__device__ T sumOfBlock(T own) {
  __shared__ typename cub::BlockReduce<T, threads>::TempStorage storage;
  return cub::BlockReduce<T, threads>(storage).Sum(own);
}

// The sum of the earlier blocks' entries, for every thread.
template <class T>
__device__ T sumBeforeBlock(const T* sums) {
  __shared__ T result;
  T own = 0;
  for (unsigned i = threadIdx.x; i < blockIdx.x; i += threads) own += sums[i];
  own = sumOfBlock(own);
  if (threadIdx.x == 0) result = own;
  __syncthreads();
  return result;
}
