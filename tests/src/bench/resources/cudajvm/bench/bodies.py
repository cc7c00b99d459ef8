"""The kernels of Bodies.java in CuPy's array operations. Prints the median microseconds of each."""

import statistics
import time

import cupy

SIDE = 4096
x, y = cupy.random.default_rng(1).random((2, SIDE * SIDE), cupy.float32)


def mandelbrot():
    axis = cupy.arange(SIDE, dtype=cupy.float32) * (3 / SIDE)
    c = ((axis - 2)[None, :] + 1j * (axis - 1.5)[:, None]).astype(cupy.complex64)
    z, steps = cupy.zeros_like(c), cupy.zeros(c.shape, cupy.float32)
    for _ in range(256):
        inside = abs(z) <= 2
        z = cupy.where(inside, z * z + c, z)
        steps += inside
    return steps


@cupy.fuse()
def black_scholes(x, y):
    def cumulative(d):
        k = 1 / (1 + 0.2316419 * cupy.abs(d))
        total = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302745))))
        tail = 0.3989423 * cupy.exp(-0.5 * d * d) * total
        return cupy.where(d > 0, 1 - tail, tail)

    price, years = 5 + 25 * x, 0.25 + 10 * y
    spread = 0.3 * cupy.sqrt(years)
    d = (cupy.log(price / 20) + 0.065 * years) / spread
    return price * cumulative(d) - 20 * cupy.exp(-0.02 * years) * cumulative(d - spread)


def stencil():
    image, inner = x.reshape(SIDE, SIDE), SIDE - 4
    return sum(image[down : down + inner, right : right + inner] for down in range(5) for right in range(5)) / 25


def n_body():
    xs, ys = x[:65536], y[:65536]
    for first in range(0, len(xs), 4096):
        dx, dy = xs - xs[first : first + 4096, None], ys - ys[first : first + 4096, None]
        square = dx * dx + dy * dy + 0.01
        (dx / (square * cupy.sqrt(square))).sum(axis=1)


@cupy.fuse()
def haversine(latitude, longitude):
    rise, run = cupy.sin(latitude / 2), cupy.sin(longitude / 2)
    return 2 * cupy.arcsin(cupy.sqrt(rise * rise + cupy.cos(latitude) * run * run))


for call in (
    lambda: y + 2 * x,
    mandelbrot,
    lambda: black_scholes(x, y),
    stencil,
    n_body,
    lambda: x[: 1 << 20].reshape(1024, -1) @ y[: 1 << 20].reshape(1024, -1),
    lambda: haversine(x.astype(float), y.astype(float)),
    lambda: cupy.bincount((x * 4096).astype(cupy.int32)),
):
    times = []
    for _ in range(4):
        began = time.perf_counter()
        for _ in range(5):
            call()
        cupy.cuda.Stream.null.synchronize()
        times.append((time.perf_counter() - began) / 5)
    print(statistics.median(times[1:]) * 1e6)
