#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

#include "chunks.cuh"
#include "order.cuh"

// A 16-bit float is computed with as a float.
template <class T>
using Wide = ::cuda::std::conditional_t<sizeof(T) == 2, float, T>;

// Integers wrap around as in Java, which C++ promises only for unsigned ones.
template <class T>
using Summand = ::cuda::std::conditional_t<Order<T>::isFloating, Wide<T>, typename Order<T>::Bits>;

// Writes one sum for each block.
template <class T, class Sum>
__global__ __launch_bounds__(threads) void sumChunks(const T* values, long long length, Sum* sums) {
  followKernelInFront();
  Summand<Sum> own = 0;
  forEachOf(Chunk(length), values, [&](long long, T value) { own += Wide<Sum>(value); });
  own = sumOfBlock(own);
  if (threadIdx.x == 0) sums[blockIdx.x] = own;
}

// Follows sumChunks with the same grid. The results may be the values themselves.
template <class T>
__global__ __launch_bounds__(threads) void scanChunks(
    const T* values, long long length, const Wide<T>* sums, bool isInclusive, T* results) {
  using S = Summand<T>;
  using Load = cub::BlockLoad<S, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<S, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  using Store = cub::BlockStore<S, threads, items, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ typename Scan::TempStorage scan;
  __shared__ union {
    typename Load::TempStorage load;
    typename Store::TempStorage store;
  } exchange;

  Chunk chunk(length);
  S beforeTile = sumBeforeBlock((const S*) sums);
  for (long long start = chunk.begin; start < chunk.end; start += tile) {
    S own[items], total = 0, running, ofTile;
    Load(exchange.load).Load(values + start, own, chunk.sizeOfTile(start), S(0));
#pragma unroll
    for (int i = 0; i < items; i++) total += own[i];
    Scan(scan).ExclusiveSum(total, running, ofTile);
    running += beforeTile;
    beforeTile += ofTile;
#pragma unroll
    for (int i = 0; i < items; i++) {
      S after = running + own[i];
      own[i] = isInclusive ? after : running;
      running = after;
    }
    __syncthreads();
    Store(exchange.store).Store(results + start, own, chunk.sizeOfTile(start));
    __syncthreads();
  }
}

constexpr long long nowhere = 0x7fffffffffffffff;

// The first of the smallest or of the largest values that it was shown. A NaN wins in both cases.
template <class T>
struct Best {
  typename Order<T>::Bits merit;
  long long index;

  // The indices rise from call to call.
  __device__ void consider(long long at, T value, bool wantsMin) {
    auto rank = Order<T>::rank(value);
    auto other = wantsMin && rank <= Order<T>::largest ? Order<T>::largest - rank : rank;
    if (other > merit || index == nowhere) *this = {other, at};
  }

  // Only thread 0 gets the result.
  __device__ long long indexOfBlock() const {
    __shared__ typename cub::BlockReduce<Best, threads>::TempStorage storage;
    auto better = [](Best a, Best b) {
      return a.merit > b.merit || (a.merit == b.merit && a.index < b.index) ? a : b;
    };
    return cub::BlockReduce<Best, threads>(storage).Reduce(*this, better).index;
  }
};

// Writes the index of one candidate for each block.
template <class T>
__global__ __launch_bounds__(threads) void findInChunks(
    const T* values, long long length, bool wantsMin, long long* candidates) {
  followKernelInFront();
  Best<T> best{0, nowhere};
  forEachOf(Chunk(length), values, [&](long long at, T value) { best.consider(at, value, wantsMin); });
  long long index = best.indexOfBlock();
  if (threadIdx.x == 0) candidates[blockIdx.x] = index;
}

// Follows findInChunks, as one block. Either result may be null.
template <class T>
__global__ __launch_bounds__(threads) void findAmong(
    const T* values, const long long* candidates, int count, bool wantsMin, T* value, long long* index) {
  followKernelInFront();
  Best<T> best{0, nowhere};
  forEachOf(Chunk(count), candidates, [&](long long, long long at) {
    if (at != nowhere) best.consider(at, values[at], wantsMin);
  });
  long long found = best.indexOfBlock();
  if (threadIdx.x == 0 && value) *value = values[found];
  if (threadIdx.x == 0 && index) *index = found;
}
