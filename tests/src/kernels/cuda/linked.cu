__device__ float polynomial(float x);

__global__ void evaluate(float* values) { values[threadIdx.x] = polynomial(values[threadIdx.x]); }
