// Buffers whose type is known only at run time, so that one kernel serves all. In registers a number is a
// long, or the bits of a double.
#pragma once

#include "order.cuh"

// Operands.java has the same order.
enum Type { BYTE, SHORT, INT, LONG, HALF, BFLOAT16, FLOAT, DOUBLE };

using Number = long long;
using Merit = unsigned long long;

constexpr int threads = 256;

inline __device__ bool isFloating(int type) { return type >= HALF; }

inline __device__ double realOf(Number number, int type) {
  return isFloating(type) ? __longlong_as_double(number) : double(number);
}

template <class T>
__device__ Number numberOf(T value) {
  if constexpr (::cuda::std::is_integral_v<T>) return value;
  else if constexpr (sizeof(T) == 2) return __double_as_longlong(float(value));
  else return __double_as_longlong(value);
}

// Calls visit with a pointer of the true type.
template <class Visit>
__device__ void withType(const void* data, int type, Visit visit) {
  switch (type) {
    case BYTE: return visit((signed char*) data);
    case SHORT: return visit((short*) data);
    case INT: return visit((int*) data);
    case LONG: return visit((long long*) data);
    case HALF: return visit((__half*) data);
    case BFLOAT16: return visit((__nv_bfloat16*) data);
    case FLOAT: return visit((float*) data);
    default: return visit((double*) data);
  }
}

struct Numbers {
  const void* data;
  int type;

  // Reads elements a step apart, all before the first is used. Those past the last are that one again.
  // What is streamed leaves the cache first, and so leaves it to the accesses at random.
  template <bool isStreamed = false, int count>
  __device__ void read(Number (&numbers)[count], long long first, long long step, long long last) const {
    withType(data, type, [&](auto* typed) {
      ::cuda::std::remove_pointer_t<decltype(typed)> raw[count];
#pragma unroll
      for (int i = 0; i < count; i++) {
        auto* element = typed + min(first + i * step, last);
        raw[i] = isStreamed ? __ldcs(element) : *element;
      }
#pragma unroll
      for (int i = 0; i < count; i++) numbers[i] = numberOf(raw[i]);
    });
  }

  // The threads of a block start loading so many elements into the cache, and do not wait for them.
  __device__ void prefetch(long long first, int count, long long length) const {
    int width = type == BYTE ? 1 : type == INT || type == FLOAT ? 4 : type == LONG || type == DOUBLE ? 8 : 2;
    int offset = threadIdx.x * 128;
    if (offset < count * width && first * width + offset < length * width) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global((const char*) data + first * width + offset)));
    }
  }

  __device__ Number operator[](long long index) const {
    Number one[1];
    read(one, index, 0, index);
    return one[0];
  }

  // An integer keeps its low bits, and a double is rounded.
  __device__ void write(long long index, Number number) const {
    withType(data, type, [&](auto* typed) {
      using T = ::cuda::std::remove_pointer_t<decltype(typed)>;
      if constexpr (::cuda::std::is_integral_v<T>) typed[index] = T(number);
      else typed[index] = T(__longlong_as_double(number));
    });
  }
};

inline __device__ Merit rankOf(Number number, int type) {
  return isFloating(type) ? Order<double>::rank(__longlong_as_double(number)) : Order<long long>::rank(number);
}

// The number that Math.min or Math.max would choose has the highest merit. No number has one below 0.
inline __device__ Merit meritOf(Number number, int type, bool wantsMin) {
  Merit rank = rankOf(number, type), largest = isFloating(type) ? Order<double>::largest : ~0ull;
  return wantsMin && rank <= largest ? largest - rank : rank;
}

// For the merit 0 this is the type's other end, which stands for no number at all.
inline __device__ Number winnerOf(Merit merit, int type, bool wantsMin) {
  if (!isFloating(type)) {
    Number number = Order<long long>::decode(wantsMin ? ~merit : merit);
    return type == INT ? max(min(number, 0x7fffffffLL), -0x80000000LL) : number;
  }
  constexpr Merit largest = Order<double>::largest;
  return merit > largest ? 0x7ff8000000000000 : Order<double>::decode(wantsMin ? largest - merit : merit);
}

// Calls visit(index) for this thread's share of a range. Any grid will do.
template <class Visit>
__device__ void forEachIndex(long long length, Visit visit) {
  long long step = (long long) gridDim.x * threads;
  for (long long i = (long long) blockIdx.x * threads + threadIdx.x; i < length; i += step) visit(i);
}
