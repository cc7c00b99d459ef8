// The kernels of Bodies.java as a CUDA programmer would write them, with no checks.

#define KERNEL(name) extern "C" __global__ void name(int n, const float* x, const float* y, float* out)
#define INDEX(i)                                 \
  int i = blockIdx.x * blockDim.x + threadIdx.x; \
  if (i >= n) return

const int SIDE = 4096;

KERNEL(axpy) {
  INDEX(i);
  out[i] = y[i] + 2 * x[i];
}

KERNEL(mandelbrot) {
  INDEX(i);
  float real = i % SIDE * (3.0f / SIDE) - 2, imaginary = i / SIDE * (3.0f / SIDE) - 1.5f, a = 0, b = 0;
  int steps = 0;
  for (; steps < 256 && a * a + b * b <= 4; steps++) {
    float next = a * a - b * b + real;
    b = 2 * a * b + imaginary;
    a = next;
  }
  out[i] = steps;
}

__device__ float cumulative(float d) {
  float k = 1 / (1 + 0.2316419f * fabsf(d));
  float sum = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302745f))));
  float tail = 0.3989423f * expf(-0.5f * d * d) * sum;
  return d > 0 ? 1 - tail : tail;
}

KERNEL(blackScholes) {
  INDEX(i);
  float price = 5 + 25 * x[i], years = 0.25f + 10 * y[i], spread = 0.3f * sqrtf(years);
  float d = (logf(price / 20) + 0.065f * years) / spread;
  out[i] = price * cumulative(d) - 20 * expf(-0.02f * years) * cumulative(d - spread);
}

KERNEL(stencil) {
  INDEX(i);
  int row = i / SIDE, column = i % SIDE;
  float sum = 0;
  if (row >= 2 && row < SIDE - 2 && column >= 2 && column < SIDE - 2) {
    for (int down = -2; down <= 2; down++) {
      for (int right = -2; right <= 2; right++) sum += x[i + down * SIDE + right];
    }
  }
  out[i] = sum / 25;
}

KERNEL(nBody) {
  INDEX(i);
  float ownX = x[i], ownY = y[i], pull = 0;
  for (int other = 0; other < n; other++) {
    float dx = x[other] - ownX, dy = y[other] - ownY, square = dx * dx + dy * dy + 0.01f;
    pull += dx / (square * sqrtf(square));
  }
  out[i] = pull;
}

KERNEL(product) {
  INDEX(i);
  float sum = 0;
  for (int k = 0; k < 1024; k++) sum += x[i / 1024 * 1024 + k] * y[k * 1024 + i % 1024];
  out[i] = sum;
}

KERNEL(haversine) {
  INDEX(i);
  double latitude = x[i], rise = sin(latitude / 2), run = sin(y[i] / 2.0);
  out[i] = 2 * asin(sqrt(rise * rise + cos(latitude) * run * run));
}

KERNEL(histogram) {
  INDEX(i);
  atomicAdd(&out[(int) (x[i] * 4096)], 1.0f);
}
