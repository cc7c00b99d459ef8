// Kernels with a bug each, for debug mode to find.
#include <assert.h>

__global__ void put(float* out, long long index, float value) { out[index] = value; }

__global__ void copyOneTooMany(int n, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) y[i] = x[i];
}

__global__ void putMisaligned(signed char* bytes, int offset) { *(int*) (bytes + offset) = 1; }

__global__ void expectPositive(int n) { assert(n > 0); }

__global__ void accumulate(float* sums) { sums[threadIdx.x] += 1; }

__global__ void putThrough(float** stored, int index) { (*stored)[index] = 1; }
