"""The rows of Pipelines.java in CuPy. Prints the median microseconds of each."""

random = cupy.random.default_rng(1)
doubles = random.random(1 << 26)
floats = doubles.astype(numpy.float32)


def fused(x):
    y = x * x + 1
    return y[y < 1.25]


def fused_sum(x):
    # This is faster than the sum of `fused`.
    y = x * x + 1
    return cupy.where(y < 1.25, y, 0).sum()


for call in (
    lambda: fused_sum(doubles).item(),
    lambda: fused_sum(floats).item(),
    lambda: fused_sum(doubles),
    lambda: fused_sum(floats),
    lambda: fused(floats),
    lambda: floats.max().item(),
    floats.cumsum,
    lambda: [it.item() for it in (doubles.min(), doubles.max(), doubles.mean(), doubles.var())],
):
    print_median(call, rounds=9)
