// The order of java.util.Arrays.sort, as unsigned numbers: -0.0 before 0.0, and every NaN last.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/std/bit>
#include <cuda/std/type_traits>

template <class T>
struct Order {
  using Bits = ::cuda::std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

  static constexpr bool isFloating = ::cuda::std::is_floating_point_v<T>;
  static constexpr Bits allOnes = ~Bits(0);
  static constexpr Bits sign = Bits(1) << (8 * sizeof(T) - 1);

  // How many bit patterns of each sign are NaN.
  static constexpr Bits nans = isFloating ? (Bits(1) << (sizeof(T) == 4 ? 23 : 52)) - 1 : 0;

  // What encode gives for the largest value that is a number.
  static constexpr Bits largest = allOnes - 2 * nans;

  // The subtraction wraps the negative NaNs around, from the start to the end.
  static constexpr __device__ Bits encode(Bits raw) {
    return (raw ^ (isFloating && (raw & sign) ? allOnes : sign)) - nans;
  }

  static constexpr __device__ Bits decode(Bits encoded) {
    Bits flipped = encoded + nans;
    return flipped ^ (isFloating && !(flipped & sign) ? allOnes : sign);
  }

  // All NaNs count as equal.
  static __device__ Bits rankOfEncoded(Bits encoded) { return encoded > largest ? allOnes : encoded; }

  static __device__ Bits rank(T value) {
    return rankOfEncoded(encode(::cuda::std::bit_cast<Bits>(value)));
  }
};

template <>
struct Order<__half> : Order<float> {};

template <>
struct Order<__nv_bfloat16> : Order<float> {};
