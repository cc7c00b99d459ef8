#include "particle.h"

struct Settings { float speed; };

__constant__ Settings settings;
// What is added to each id.
__device__ int offsets[2][2];
__device__ bool enabled;
__device__ double total = 1.5;
__device__ Particle best[2];
__device__ float* elsewhere;
__managed__ int module;
constexpr int STRIDE = 2;

namespace counters {
static __device__ unsigned long long total;
}

__global__ void move(Particle* particles) {
  Particle& own = particles[threadIdx.x];
  own.position.x += enabled ? settings.speed : 0;
  own.id += offsets[1][1];
  atomicAdd(&counters::total, STRIDE);
  if (threadIdx.x == 1) best[1] = own;
}
