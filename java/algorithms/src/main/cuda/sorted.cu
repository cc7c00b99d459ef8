// What comes before and after a sort. Any grid will do for each.
#include "numbers.cuh"
#include "report.cuh"

// Writes 0, 1, 2 and so on.
extern "C" __global__ __launch_bounds__(threads) void enumerate(void* indices, int type, long long length) {
  forEachIndex(length, [&](long long i) { Numbers{indices, type}.write(i, i); });
}

// A 16-bit float is sorted as an int, by that one's upper half. The lower half keeps its bits.
extern "C" __global__ __launch_bounds__(threads) void widen(
    const unsigned short* values, int type, long long length, unsigned* ints) {
  unsigned infinity = type == HALF ? 0x7c00 : 0x7f80;
  forEachIndex(length, [&](long long i) {
    unsigned bits = values[i], size = bits & 0x7fff;
    ints[i] = (size > infinity ? 0x7fff : bits == size ? size : ~size) << 16 | bits;
  });
}

extern "C" __global__ __launch_bounds__(threads) void narrow(
    const unsigned* ints, long long length, unsigned short* values) {
  forEachIndex(length, [&](long long i) { values[i] = ints[i]; });
}

// Flags each value that differs from the one before.
extern "C" __global__ __launch_bounds__(threads) void flagRuns(
    const void* values, int type, long long length, signed char* flags) {
  forEachIndex(length, [&](long long i) {
    Number pair[2];
    Numbers{values, type}.read(pair, max(i - 1, 0LL), 1, i);
    flags[i] = i == 0 || rankOf(pair[0], type) != rankOf(pair[1], type);
  });
}

// Writes the value and the length of each run that there is room for. The counts may be null.
extern "C" __global__ __launch_bounds__(threads) void writeRuns(const void* values, int type, long long length,
    const long long* starts, const long long* runs, void* results, long long* counts, long long room) {
  forEachIndex(min(*runs, room), [&](long long i) {
    Numbers{results, type}.write(i, Numbers{values, type}[starts[i]]);
    if (counts) counts[i] = (i + 1 < *runs ? starts[i + 1] : length) - starts[i];
  });
}

// Writes where each key is among the distinct ones, which are sorted.
extern "C" __global__ __launch_bounds__(threads) void findKeys(
    const void* keys, int type, long long length, const void* distinct, int count, int* places) {
  withType(distinct, type, [&](auto* sorted) {
    forEachIndex(length, [&](long long i) {
      Merit rank = rankOf(numberOf(((decltype(sorted)) keys)[i]), type);
      int low = 0;
      for (int size = count; size > 1; size -= size / 2) {
        if (rankOf(numberOf(sorted[low + size / 2]), type) <= rank) low += size / 2;
      }
      places[i] = low;
    });
  });
}

// Interpolates between the two nearest of the sorted values, of which there is at least one.
extern "C" __global__ __launch_bounds__(threads) void interpolate(const void* values, int type, long long length,
    const double* probabilities, long long count, double* results, REPORT_PARAMETERS) {
  Numbers sorted{values, type};
  forEachIndex(count, [&](long long i) {
    double probability = probabilities[i], last = realOf(sorted[length - 1], type);
    if (!(probability >= 0 && probability <= 1)) {
      return REPORT.fail(i, BAD_PROBABILITY, __double_as_longlong(probability), 0);
    }
    double place = __dmul_rn(probability, length - 1), share = place - floor(place);
    double low = realOf(sorted[(long long) place], type), high = realOf(sorted[(long long) ceil(place)], type);
    double gap = high - low;
    // The gap overflows between huge values, and has no use beside an infinity.
    double between = isfinite(gap) ? fma(share, gap, low) : low * (1 - share) + high * share;
    results[i] = isnan(last) ? last : low == high ? low : between;
  });
}
