// Half of a link: needs callee.cu.
extern "C" __device__ int triple(int value);

extern "C" {
// Uninitialised data gives a relocatable cubin sections that are larger than the file.
__device__ int spare[1 << 16];

__global__ void callTriple(int* out, int value) {
  __shared__ volatile int stage[8192];
  stage[value & 8191] = spare[value & 0xffff] + value;
  *out = triple(stage[value & 8191]);
}
}
