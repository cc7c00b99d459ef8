"""The README's job in CuPy. Prints the median microseconds for each length that it is given."""

import statistics
import sys
import time

import cupy
import numpy

axpy = cupy.RawKernel(
    """extern "C" __global__ void axpy(int n, float a, const float* x, float* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }""",
    "axpy",
)

for n in map(int, sys.argv[1:]):
    xs, ys, results = (numpy.ones(n, numpy.float32) for _ in range(3))
    times = []
    for _ in range(max(15, min(600, (1 << 26) // n))):
        began = time.perf_counter()
        x, y = cupy.asarray(xs), cupy.asarray(ys)
        axpy(((n + 255) // 256,), (256,), (numpy.int32(n), numpy.float32(2), x, y))
        y.get(out=results)
        del x, y
        times.append(time.perf_counter() - began)
    assert (results == 3).all()
    print(statistics.median(times[len(times) // 3 :]) * 1e6)
