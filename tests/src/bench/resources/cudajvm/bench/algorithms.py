"""The calls of Algorithms.java in CuPy. Prints the median microseconds of each, type by type."""

LENGTH = 1 << 24
random = numpy.random.default_rng(1)
flags = cupy.asarray(random.integers(0, 2, LENGTH).astype(bool))

for dtype in (numpy.int32, numpy.int64, numpy.float32, numpy.float64):
    if numpy.issubdtype(dtype, numpy.integer):
        limits = numpy.iinfo(dtype)
        x = cupy.asarray(random.integers(limits.min, limits.max, LENGTH, dtype))
    else:
        x = cupy.asarray(random.random(LENGTH, dtype))
    for call in (
        lambda: x.sum(dtype=dtype),
        x.max,
        x.argmax,
        lambda: x.cumsum(dtype=dtype),
        lambda: cupy.sort(x),
        x.argsort,
        lambda: x.reshape(256, -1).argpartition(-10, axis=1)[:, -10:],
        lambda: x[flags],
    ):
        print_median(call, rounds=30)
