// Reduces each row or each column of a matrix. The grouping depends only on the shape.
#include "numbers.cuh"

constexpr int items = 8;

// CudaLines.java has the same order.
enum Reduction { SUM, MEAN, MIN, MAX };

// The shape counts elements. A block has `lanes` threads for each of its lines, and the grid's y has the
// parts of a line. Each part writes one result, which for a mean it divides by the divisor.
template <class State, class Merge, class StateOf, class Finish>
__device__ void reduce(Numbers matrix, long long lines, long long linesOfMatrix, long long batchStride,
    long long lineStride, long long length, long long stride, int lanes, State none, StateOf stateOf, Merge merge,
    Finish finish) {
  __shared__ State states[threads];
  // Neighbouring threads must read neighbouring elements.
  int linesOfBlock = threads / lanes, apart = stride == 1 ? 1 : linesOfBlock;
  int lane = threadIdx.x / apart % lanes, lineInBlock = stride == 1 ? threadIdx.x / lanes : threadIdx.x % linesOfBlock;
  long long step = (long long) gridDim.y * lanes;
  for (long long first = (long long) blockIdx.x * linesOfBlock; first < lines; first += (long long) gridDim.x * linesOfBlock) {
    long long line = first + lineInBlock, batch = lines == linesOfMatrix ? 0 : line / linesOfMatrix;
    long long start = batch * batchStride + (line - batch * linesOfMatrix) * lineStride;
    State own = none;
    for (long long at = (long long) blockIdx.y * lanes + lane; line < lines && at < length; at += items * step) {
      Number numbers[items];
      matrix.read(numbers, start + at * stride, step * stride, start + (length - 1) * stride);
#pragma unroll
      for (int i = 0; i < items; i++) {
        if (at + i * step < length) own = merge(own, stateOf(numbers[i]));
      }
    }
    for (int half = lanes / 2; half > 0; half /= 2) {
      if (lane >= half && lane < 2 * half) states[threadIdx.x] = own;
      __syncthreads();
      if (lane < half) own = merge(own, states[threadIdx.x + half * apart]);
    }
    if (lane == 0 && line < lines) finish(line * gridDim.y + blockIdx.y, own);
    __syncthreads();
  }
}

extern "C" __global__ __launch_bounds__(threads) void reduceLines(const void* values, int type, long long lines,
    long long linesOfMatrix, long long batchStride, long long lineStride, long long length, long long stride, int lanes,
    int reduction, double divisor, void* results, int resultType) {
  Numbers matrix{values, type}, output{results, resultType};
  if (reduction <= MEAN) {
    reduce(
        matrix, lines, linesOfMatrix, batchStride, lineStride, length, stride, lanes, 0.0,
        [](Number number) { return __longlong_as_double(number); }, [](double a, double b) { return a + b; },
        [&](long long at, double sum) { output.write(at, __double_as_longlong(reduction == MEAN ? sum / divisor : sum)); });
  } else {
    reduce(
        matrix, lines, linesOfMatrix, batchStride, lineStride, length, stride, lanes, Merit(0),
        [&](Number number) { return meritOf(number, DOUBLE, reduction == MIN); },
        [](Merit a, Merit b) { return max(a, b); },
        [&](long long at, Merit merit) { output.write(at, winnerOf(merit, DOUBLE, reduction == MIN)); });
  }
}
