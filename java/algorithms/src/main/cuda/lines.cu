// Reduces each row or each column of a matrix. The grouping depends only on the shape.
#include "numbers.cuh"

constexpr int items = 8;

// CudaLines.java has the same order.
enum Reduction { SUM, MEAN, MIN, MAX };

// The shape counts elements. A block has 2^laneBits threads for each of its lines, and the grid's y has the
// parts of a line. Each part gives one result.
template <class State, class T, class Merge, class StateOf, class Finish>
__device__ void reduce(const T* matrix, long long lines, long long linesOfMatrix, long long batchStride,
    long long lineStride, long long length, long long stride, int laneBits, State none, StateOf stateOf, Merge merge,
    Finish finish) {
  __shared__ State states[threads];
  // Neighbouring threads must read neighbouring elements.
  int lanes = 1 << laneBits, linesOfBlock = threads >> laneBits, apart = stride == 1 ? 1 : linesOfBlock;
  int lane = stride == 1 ? threadIdx.x & (lanes - 1) : threadIdx.x >> (__ffs(linesOfBlock) - 1);
  int lineInBlock = stride == 1 ? threadIdx.x >> laneBits : threadIdx.x & (linesOfBlock - 1);
  int step = gridDim.y * lanes, firstAt = blockIdx.y * lanes + lane;
  long long jump = step * stride;
  for (long long first = (long long) blockIdx.x * linesOfBlock; first < lines; first += (long long) gridDim.x * linesOfBlock) {
    long long line = first + lineInBlock, batch = lines == linesOfMatrix ? 0 : line / linesOfMatrix;
    const T* next = matrix + batch * batchStride + (line - batch * linesOfMatrix) * lineStride + firstAt * stride;
    long long left = line < lines ? length - firstAt : 0;
    State own = none;
    for (; left > (items - 1) * step; left -= items * step) {
      T loaded[items];
#pragma unroll
      for (int i = 0; i < items; i++, next += jump) loaded[i] = *next;
#pragma unroll
      for (int i = 0; i < items; i++) own = merge(own, stateOf(numberOf(loaded[i])));
    }
    if (left > 0) {
      T loaded[items];
#pragma unroll
      for (int i = 0; i < items; i++) loaded[i] = next[i * step < int(left) ? i * jump : 0];
#pragma unroll
      for (int i = 0; i < items; i++) {
        if (i * step < int(left)) own = merge(own, stateOf(numberOf(loaded[i])));
      }
    }
    int half = lanes / 2;
    for (; half * apart >= 32; half /= 2) {
      if (lane >= half && lane < 2 * half) states[threadIdx.x] = own;
      __syncthreads();
      if (lane < half) own = merge(own, states[threadIdx.x + half * apart]);
    }
    for (; half > 0; half /= 2) own = merge(own, __shfl_down_sync(~0u, own, half * apart));
    if (lane == 0 && line < lines) finish(line * gridDim.y + blockIdx.y, own);
    if (lanes * apart > 32) __syncthreads();
  }
}

// A mean is the sum over the divisor.
template <class T>
__global__ __launch_bounds__(threads) void reduceLines(const T* matrix, long long lines, long long linesOfMatrix,
    long long batchStride, long long lineStride, long long length, long long stride, int laneBits, int reduction,
    double divisor, void* results, int resultType) {
  Numbers output{results, resultType};
  if (reduction <= MEAN) {
    reduce(
        matrix, lines, linesOfMatrix, batchStride, lineStride, length, stride, laneBits, 0.0,
        [](Number number) { return __longlong_as_double(number); }, [](double a, double b) { return a + b; },
        [&](long long at, double sum) { output.write(at, __double_as_longlong(reduction == MEAN ? sum / divisor : sum)); });
  } else {
    reduce(
        matrix, lines, linesOfMatrix, batchStride, lineStride, length, stride, laneBits, Merit(0),
        [&](Number number) { return meritOf(number, DOUBLE, reduction == MIN); },
        [](Merit a, Merit b) { return max(a, b); },
        [&](long long at, Merit merit) { output.write(at, winnerOf(merit, DOUBLE, reduction == MIN)); });
  }
}
