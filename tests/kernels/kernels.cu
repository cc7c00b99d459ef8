// The kernels that most tests launch. Run ./regenerate after a change.
#include <cooperative_groups.h>

struct Inner {
  char tag;
  double weight;
  int counts[3];
};

struct Span {
  int length;
  const int* data;
};

struct Table {
  int values[1000];
};

extern "C" {

__device__ int tally = 7;
__constant__ float weights[4] = {1, 2, 3, 4};

__global__ void idle(float*, float*, float*, int) {}

__global__ void bare() {}

__global__ void put(int* out, int value) { *out = value; }

__global__ void putLong(long long* out, long long value) { *out = value; }

__global__ void axpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

__global__ void scalars(long long* out, bool flag, signed char b, short s, unsigned short c, int i,
                        long long l, float f, double d, void* p) {
  long long seen[] = {flag, b, s, c, i, l, __float_as_int(f), __double_as_longlong(d), (long long)p};
  for (int k = 0; k < 9; k++) out[k] = seen[k];
}

__global__ void structs(double* out, char c, Inner inner, float3 three, float4 four) {
  double seen[] = {(double)c, (double)inner.tag, inner.weight, (double)inner.counts[0],
                   (double)inner.counts[1], (double)inner.counts[2], three.x, three.y, three.z,
                   four.x, four.y, four.z, four.w};
  for (int k = 0; k < 13; k++) out[k] = seen[k];
}

__global__ void sumSpan(int* out, Span span) {
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < span.length; i++) sum += span.data[i];
  *out = sum;
}

__global__ void pick(int* out, Table table) { *out = table.values[0] + table.values[999]; }

__global__ void geometry(unsigned* out) {
  unsigned shared;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared));
  unsigned seen[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z, shared};
  for (int k = 0; k < 7; k++) out[k] = seen[k];
}

// Writes 0, 1, 2... to shared memory and adds them up again.
__global__ void sumShared(long long* out, int count) {
  extern __shared__ int cells[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) cells[i] = i;
  __syncthreads();
  if (threadIdx.x != 0) return;
  long long sum = 0;
#pragma unroll 1
  for (int i = 0; i < count; i++) sum += cells[i];
  *out = sum;
}

// Every block sees every other block's vote only if the grid-wide barrier holds.
__global__ void vote(int* votes, int* seen) {
  if (threadIdx.x == 0) atomicAdd(votes, 1);
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) seen[blockIdx.x] = *(volatile int*)votes;
}

__global__ void weigh(float* out) { *out = ++tally * (weights[0] + weights[3]); }

__global__ void putLater(int* out, int value, int millis) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < millis * 1000000ull);
  *out = value;
}

}  // extern "C"

__global__ void decorated(int* out) { *out = 11; }
