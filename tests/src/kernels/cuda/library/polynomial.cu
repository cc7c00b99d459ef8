__constant__ float coefficients[3];

__device__ float polynomial(float x) {
  return coefficients[0] + x * (coefficients[1] + x * coefficients[2]);
}

static __global__ void negate(float* values) { values[threadIdx.x] *= -1; }
