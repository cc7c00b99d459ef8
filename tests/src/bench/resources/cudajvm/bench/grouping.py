"""The calls of Grouping.java in CuPy. Prints the median microseconds of each."""

LENGTH = 1 << 24
MANY = 100_000
random = numpy.random.default_rng(1)


def integers(bound):
    return cupy.asarray(random.integers(0, bound, LENGTH, numpy.int32))


doubles = cupy.asarray(random.random(LENGTH))
floats = doubles.astype(numpy.float32)
results = cupy.empty_like(floats)
shuffled = doubles.argsort().astype(numpy.int32)
repeating, few, many = integers(LENGTH), integers(8), integers(MANY)
skewed = cupy.where(integers(10) > 0, 7, many).astype(numpy.int32)


def scatter(indices):
    results[indices] = floats


def maxima():
    cupy.maximum.at(cupy.full(MANY, -numpy.inf), many, doubles)


for call in (
    lambda: floats.take(shuffled, out=results),
    lambda: scatter(shuffled),
    lambda: scatter(repeating),
    lambda: cupy.unique(many, return_counts=True),
    lambda: cupy.bincount(few, doubles),
    lambda: cupy.bincount(many, doubles),
    lambda: cupy.bincount(skewed, doubles),
    lambda: cupy.bincount(cupy.unique(many, return_inverse=True)[1], doubles),
    lambda: cupy.bincount(many),
    lambda: cupy.bincount(many, doubles) / cupy.bincount(many),
    maxima,
    lambda: cupy.histogram(floats, 256, (0, 1)),
    lambda: cupy.quantile(floats, [0.01, 0.5, 0.99]).get(),
    lambda: floats.reshape(-1, 4096).sum(axis=1),
    lambda: floats.reshape(-1, 4096).sum(axis=0),
    lambda: floats.reshape(-1, 16).sum(axis=1),
    lambda: floats.reshape(-1, 16).sum(axis=0),
):
    print_median(call)
