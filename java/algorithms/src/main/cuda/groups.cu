// Aggregates by group. Each is made of integer additions or maxima, which give the same in any order, so
// atomic operations do. A block keeps the groups that it meets first in shared memory, which takes the
// contention of few or skewed keys. Any grid will do, if no block gets 2^32 rows.
#include "numbers.cuh"
#include "report.cuh"

constexpr int items = 4;
constexpr int tile = threads * items;
constexpr int noGroup = -1;

// Three integers, each of which counts in units of 2^-bits of the one before. They share a sector.
struct __align__(16) Fixed {
  unsigned long long high, low, lowest, unused;
};

// Each operation has a cell for each group. All lanes of a warp call addToGlobal together.
struct Count {
  using Cell = unsigned;
  static constexpr int slots = 4096;
  unsigned long long* cells;

  __device__ Cell cellOf(int, Number) const { return 1; }
  static __device__ void addToShared(Cell* cell, Cell more) { atomicAdd(cell, more); }
  __device__ void addToGlobal(int group, Cell more) const {
    if (group != noGroup) atomicAdd(cells + group, more);
  }
};

// Grouper.java has the same order.
enum Measure { SMALLEST, LARGEST, EXPONENT };

constexpr int exponentOfInfinity = 0x7ff;

// A NaN's is above that of infinity.
inline __device__ int exponentOf(double value) { return (__double2hiint(value) >> 20 & exponentOfInfinity) + isnan(value); }

struct Highest {
  using Cell = Merit;
  static constexpr int slots = 2048;
  Merit* cells;
  int type, measure;

  __device__ Cell cellOf(int, Number value) const {
    return measure == EXPONENT ? exponentOf(realOf(value, type)) : meritOf(value, type, measure == SMALLEST);
  }
  static __device__ void addToShared(Cell* cell, Cell more) {
    if (more > *(volatile Cell*) cell) atomicMax(cell, more);
  }
  __device__ void addToGlobal(int group, Cell more) const {
    if (group != noGroup && more > __ldcg(cells + group)) atomicMax(cells + group, more);
  }
};

// In two steps, since the power itself may be out of range.
inline __device__ double scaled(double value, int power) {
  return value * __hiloint2double((1023 + power / 2) << 20, 0) * __hiloint2double((1023 + power - power / 2) << 20, 0);
}

// Scales values to below 2^bits.
inline __device__ int powerFor(int exponent, int bits) { return bits - (max(exponent, 1) - 1022); }

// The first two cells tell the exponents' range, as findRange leaves it. If one scale holds every value
// exactly, all groups take that. Otherwise each takes its own largest exponent, from the cells that follow.
struct Exponents {
  const Merit* cells;
  int largest;
  bool areShared;

  __device__ Exponents(const void* data, int bits) : cells((const Merit*) data), largest(data ? cells[0] : 0) {
    int smallest = data ? exponentOfInfinity - cells[1] : 0;
    areShared = largest < exponentOfInfinity && largest - smallest + 53 <= 3 * bits;
  }
  __device__ int operator[](int group) const { return areShared ? largest : __ldg(cells + 2 + group); }
};

// With no exponents it adds integers. Else it adds each value as a fixed-point number. Where a group's
// largest value is infinite, the first two integers count the infinities of each sign.
struct Sum {
  using Cell = Fixed;
  static constexpr int slots = 1024;
  Fixed* cells;
  Exponents exponents;
  int type, bits;

  __device__ Cell cellOf(int group, Number value) const {
    if (!exponents.cells || group == noGroup) return {Merit(value)};
    int exponent = exponents[group];
    double rest = realOf(value, type);
    if (exponent >= exponentOfInfinity) return {isinf(rest) && rest > 0, isinf(rest) && rest < 0};
    rest = scaled(rest, powerFor(exponent, bits));
    // Adding this rounds to a whole number, and leaves that in the low bits.
    constexpr double shift = 0x1.8p52;
    auto takeWhole = [&] {
      double shifted = __dadd_rn(rest, shift);
      rest = __dmul_rn(rest - (shifted - shift), __hiloint2double((1023 + bits) << 20, 0));
      return Merit(__double_as_longlong(shifted) - __double_as_longlong(shift));
    };
    return {takeWhole(), takeWhole(), takeWhole()};
  }

  // Shared memory adds only 32 bits natively.
  static __device__ void addInHalves(unsigned long long* cell, unsigned long long more) {
    if (more == 0) return;
    unsigned low = more, before = atomicAdd((unsigned*) cell, low), high = (more >> 32) + (before + low < low);
    if (high != 0) atomicAdd((unsigned*) cell + 1, high);
  }
  static __device__ void addToShared(Cell* cell, Cell more) {
    addInHalves(&cell->high, more.high);
    addInHalves(&cell->low, more.low);
    addInHalves(&cell->lowest, more.lowest);
  }

  // Two lanes add the first two integers of one row in the same instruction, which makes them one request.
  // Few rows have a third.
  __device__ void addToGlobal(int group, Cell more) const {
    bool isOdd = threadIdx.x & 1;
    int other = __shfl_xor_sync(~0u, group, 1);
    Merit kept = isOdd ? more.low : more.high, got = __shfl_xor_sync(~0u, isOdd ? more.high : more.low, 1);
    auto add = [&](int to, Merit part) {
      if (to != noGroup && part != 0) atomicAdd(&cells[to].high + isOdd, part);
    };
    add(isOdd ? other : group, isOdd ? got : kept);
    add(isOdd ? group : other, isOdd ? kept : got);
    if (group != noGroup && more.lowest != 0) atomicAdd(&cells[group].lowest, more.lowest);
  }
};

// The values may have no data. groupOf(key, position) may give noGroup.
template <class Operation, class GroupOf>
__device__ void aggregate(Operation operation, Numbers keys, Numbers values, long long length, GroupOf groupOf) {
  using Cell = typename Operation::Cell;
  __shared__ int owners[Operation::slots];
  __shared__ Cell cells[Operation::slots];
  for (int slot = threadIdx.x; slot < Operation::slots; slot += threads) owners[slot] = noGroup, cells[slot] = {};
  __syncthreads();
  for (long long start = (long long) blockIdx.x * tile; start < length; start += (long long) gridDim.x * tile) {
    long long first = start + threadIdx.x;
    Number key[items], value[items] = {};
    keys.prefetch(start + (long long) gridDim.x * tile, tile, length);
    if (values.data) values.prefetch(start + (long long) gridDim.x * tile, tile, length);
    keys.read<true>(key, first, threads, length - 1);
    if (values.data) values.read<true>(value, first, threads, length - 1);
    int group[items];
    Cell own[items];
#pragma unroll
    for (int i = 0; i < items; i++) {
      group[i] = first + i * threads < length ? groupOf(key[i], first + i * threads) : noGroup;
      own[i] = operation.cellOf(group[i], value[i]);
    }
#pragma unroll
    for (int i = 0; i < items; i++) {
      if (group[i] != noGroup) {
        // Keys that are multiples of a power of two must not all want one slot.
        int slot = (group[i] + (group[i] / Operation::slots * 0x9e3779b9u >> 20)) % Operation::slots;
        int owner = ((volatile int*) owners)[slot];
        if (owner == noGroup) owner = atomicCAS(owners + slot, noGroup, group[i]);
        if (owner == noGroup || owner == group[i]) {
          Operation::addToShared(cells + slot, own[i]);
          group[i] = noGroup;
        }
      }
      if (__any_sync(~0u, group[i] != noGroup)) operation.addToGlobal(group[i], own[i]);
    }
  }
  __syncthreads();
  for (int slot = threadIdx.x; slot < Operation::slots; slot += threads) operation.addToGlobal(owners[slot], cells[slot]);
}

template <class Operation>
__device__ void aggregateByKey(
    Operation operation, Numbers keys, int groups, Numbers values, long long length, Report report) {
  FirstOutside outside{groups};
  aggregate(operation, keys, values, length,
      [&](Number key, long long position) { return outside.admits(key, position) ? int(key) : noGroup; });
  outside.tell(report, BAD_KEY);
}

// The cells of each of these kernels are zeroed.
extern "C" __global__ __launch_bounds__(threads, 4) void countByKey(
    const void* keys, int keyType, long long length, int groups, void* cells, REPORT_PARAMETERS) {
  aggregateByKey(Count{(Merit*) cells}, {keys, keyType}, groups, {}, length, REPORT);
}

extern "C" __global__ __launch_bounds__(threads, 4) void highestByKey(const void* keys, int keyType, long long length,
    int groups, void* cells, const void* values, int type, int measure, int bits, REPORT_PARAMETERS) {
  if (measure == EXPONENT && Exponents(cells, bits).areShared) return;
  Highest highest{(Merit*) cells + (measure == EXPONENT ? 2 : 0), type, measure};
  aggregateByKey(highest, {keys, keyType}, groups, {values, type}, length, REPORT);
}

// Raises the first cell to the largest exponent, and the second to how far the smallest is below infinity's.
// Zeros do not count.
extern "C" __global__ __launch_bounds__(threads) void findRange(const void* values, int type, long long length, void* cells) {
  int largest = 0, deepest = 0;
  for (long long first = blockIdx.x * 2LL * tile + threadIdx.x; first < length; first += gridDim.x * 2LL * tile) {
    Number own[2 * items];
    Numbers{values, type}.read(own, first, threads, length - 1);
#pragma unroll
    for (int i = 0; i < 2 * items; i++) {
      double real = realOf(own[i], type);
      largest = max(largest, exponentOf(real));
      if (real != 0) deepest = max(deepest, exponentOfInfinity - exponentOf(real));
    }
  }
  for (int distance = 1; distance < 32; distance *= 2) {
    largest = max(largest, __shfl_xor_sync(~0u, largest, distance));
    deepest = max(deepest, __shfl_xor_sync(~0u, deepest, distance));
  }
  if (threadIdx.x % 32 < 2) Highest{(Merit*) cells}.addToGlobal(threadIdx.x % 32, threadIdx.x % 32 ? deepest : largest);
}

extern "C" __global__ __launch_bounds__(threads, 4) void sumByKey(const void* keys, int keyType, long long length,
    int groups, void* cells, const void* values, int type, const void* exponents, int bits, REPORT_PARAMETERS) {
  aggregateByKey(Sum{(Fixed*) cells, {exponents, bits}, type, bits}, {keys, keyType}, groups, {values, type},
      length, REPORT);
}

extern "C" __global__ __launch_bounds__(threads) void writeExtremes(
    const void* cells, int groups, int measure, void* results, int type) {
  forEachIndex(groups, [&](long long group) {
    Numbers{results, type}.write(group, winnerOf(((const Merit*) cells)[group], type, measure == SMALLEST));
  });
}

inline __device__ double realOf(Fixed sum, int exponent, int bits) {
  if (exponent >= exponentOfInfinity) {
    bool isNan = exponent > exponentOfInfinity || (sum.high && sum.low);
    return __hiloint2double(isNan ? 0x7ff80000 : sum.high ? 0x7ff00000 : 0xfff00000, 0);
  }
  // With each lower part at most half a unit of the one before, nothing cancels.
  auto carry = [&](unsigned long long& from, unsigned long long& to) {
    long long units = (long long) (from + (1ull << (bits - 1))) >> bits;
    to += units, from -= Merit(units) << bits;
  };
  carry(sum.lowest, sum.low);
  carry(sum.low, sum.high);
  double rounded = (long long) sum.high, fraction = scaled((long long) sum.low + scaled((long long) sum.lowest, -bits), -bits);
  return scaled(rounded + (double((long long) sum.high - (long long) rounded) + fraction), -powerFor(exponent, bits));
}

// With counts it writes means.
extern "C" __global__ __launch_bounds__(threads) void writeSums(const void* cells, int groups, const void* exponents,
    int bits, const long long* counts, void* results, int type) {
  forEachIndex(groups, [&](long long group) {
    Fixed sum = ((const Fixed*) cells)[group];
    double real = exponents ? realOf(sum, Exponents(exponents, bits)[group], bits) : double((long long) sum.high);
    Numbers{results, type}.write(
        group, isFloating(type) ? __double_as_longlong(counts ? real / counts[group] : real) : sum.high);
  });
}

// Bin i begins at low + i * width, as rounded in double. The last bin takes the high end too.
extern "C" __global__ __launch_bounds__(threads, 4) void countInEqualBins(
    const void* values, int type, long long length, int bins, void* cells, double low, double high) {
  double width = (high - low) / bins, scale = bins / (high - low);
  auto startOf = [&](int bin) { return __dadd_rn(low, __dmul_rn(bin, width)); };
  aggregate(Count{(Merit*) cells}, {values, type}, {}, length, [&](Number number, long long) {
    double value = realOf(number, type);
    if (!(value >= low && value <= high)) return noGroup;
    int bin = min(int((value - low) * scale), bins - 1);
    return bin - (value < startOf(bin)) + (bin + 1 < bins && value >= startOf(bin + 1));
  });
}

extern "C" __global__ __launch_bounds__(threads, 4) void countBetweenEdges(
    const void* values, int type, long long length, int bins, void* cells, const double* edges, REPORT_PARAMETERS) {
  forEachIndex(bins, [&](long long bin) {
    if (!(edges[bin] <= edges[bin + 1])) REPORT.fail(bin + 1, BAD_EDGE, __double_as_longlong(edges[bin + 1]), 0);
  });
  double low = edges[0], high = edges[bins];
  aggregate(Count{(Merit*) cells}, {values, type}, {}, length, [&](Number number, long long) {
    double value = realOf(number, type);
    int bin = 0;
    for (int size = bins; size > 1; size -= size / 2) {
      if (__ldg(edges + bin + size / 2) <= value) bin += size / 2;
    }
    return value >= low && value <= high ? bin : noGroup;
  });
}
