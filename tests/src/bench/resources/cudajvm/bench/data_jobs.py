"""The examples AsianOption and ArrowSales in CuPy. Prints the median milliseconds of each."""

PATHS, DAYS, RATE, VOLATILITY = 1 << 22, 252, 0.05, 0.2
ROWS, SHOPS = 50_000_000, 100_000


def asian_option():
    steps = cupy.random.default_rng(42).standard_normal((DAYS, PATHS), dtype=numpy.float32)
    steps *= VOLATILITY / DAYS**0.5
    steps += (RATE - VOLATILITY**2 / 2) / DAYS
    # A loop over the days is faster than cumsum along that axis.
    logarithm, total = cupy.zeros((2, PATHS), numpy.float32)
    for step in steps:
        logarithm += step
        total += cupy.exp(logarithm)
    payoffs = float(numpy.exp(-RATE)) * cupy.maximum(total * (100 / DAYS) - 100, 0)
    price = payoffs.mean().item()
    return price, payoffs.std(ddof=1).item() / PATHS**0.5, cupy.quantile(payoffs, 0.99).item() - price


random = numpy.random.default_rng(1)
columns = (random.integers(0, SHOPS, ROWS, numpy.int32), random.random(ROWS) * 100, random.integers(-1, 10, ROWS, numpy.int32))
bitmaps = [numpy.packbits(random.integers(0, 20, ROWS, numpy.int8) > 0, bitorder="little") for _ in range(2)]


def arrow_sales():
    shop, price, count = (cupy.asarray(it) for it in columns)
    valid = cupy.unpackbits(cupy.asarray(bitmaps[0]) & cupy.asarray(bitmaps[1]), bitorder="little")
    rows = cupy.nonzero(valid.view(bool) & (count > 0))[0]
    amounts = price[rows] * count[rows]
    return cupy.bincount(shop[rows], amounts, SHOPS).get(), cupy.histogram(amounts, 128, (0, 1024))[0].get()


print_median(asian_option, rounds=6, unit=1e-3)
print_median(arrow_sales, rounds=6, unit=1e-3)
