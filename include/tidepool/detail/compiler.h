// What differs between compilers. Each has a form in standard C++, which MSVC takes, and which any compiler
// does if TIDEPOOL_PORTABLE_FORMS is defined.
#pragma once

#include <concepts>
#include <cstdint>

#include "tidepool/detail/wide_arithmetic.h"

#if defined(__GNUC__) && !defined(TIDEPOOL_PORTABLE_FORMS)
#define TIDEPOOL_HAS_GNU_FORMS 1
#define TIDEPOOL_FORCE_INLINE [[gnu::always_inline]] inline
#define TIDEPOOL_FORCE_INLINE_LAMBDA __attribute__((always_inline))
#define TIDEPOOL_NO_INLINE [[gnu::noinline]]
/// For what seldom runs, which is then neither inlined nor tuned for speed.
#define TIDEPOOL_COLD [[gnu::cold, gnu::noinline]]
#define TIDEPOOL_UNROLL_4 _Pragma("GCC unroll 4")
#else
#define TIDEPOOL_HAS_GNU_FORMS 0
#if defined(_MSC_VER)
#define TIDEPOOL_FORCE_INLINE __forceinline
#define TIDEPOOL_NO_INLINE __declspec(noinline)
#else
#define TIDEPOOL_FORCE_INLINE inline
#define TIDEPOOL_NO_INLINE
#endif
#define TIDEPOOL_FORCE_INLINE_LAMBDA
#define TIDEPOOL_COLD TIDEPOOL_NO_INLINE
#define TIDEPOOL_UNROLL_4
#endif

namespace tidepool::detail {

#if TIDEPOOL_HAS_GNU_FORMS

TIDEPOOL_FORCE_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }
/// GCC takes a function that only prefetches to do nothing, and drops its calls, unless it has this.
TIDEPOOL_FORCE_INLINE void keep_prefetches() { __asm__ volatile(""); }
/// The compiler must assume that this reads and writes `value`.
inline void use_opaquely(void* value) { __asm__ volatile("" : : "r"(value) : "memory"); }

template <std::integral T>
constexpr bool sum_overflows(T a, T b) {
  return __builtin_add_overflow(a, b, &a);
}
template <std::integral T>
constexpr bool difference_overflows(T a, T b) {
  return __builtin_sub_overflow(a, b, &a);
}
template <std::integral T>
constexpr bool product_overflows(T a, T b) {
  return __builtin_mul_overflow(a, b, &a);
}

#else

inline void prefetch(const void* /*address*/) {}
inline void keep_prefetches() {}
inline void use_opaquely(void* value) {
  void (*volatile const unknown)(void*) = [](void* /*value*/) {};
  unknown(value);
}

using portable::difference_overflows;
using portable::product_overflows;
using portable::sum_overflows;

#endif

#if TIDEPOOL_HAS_GNU_FORMS && defined(__SIZEOF_INT128__)

constexpr Quotient multiply_and_divide(std::int64_t a, std::int64_t b, std::int64_t c, bool is_rounded) {
  __extension__ using Wide = __int128;
  const Wide product = Wide{a} * b;
  const Wide half = is_rounded ? (c < 0 ? -Wide{c} : Wide{c}) / 2 : 0;
  const Wide quotient = (product < 0 ? product - half : product + half) / c;
  return {static_cast<std::int64_t>(quotient), quotient != static_cast<std::int64_t>(quotient)};
}

#else

using portable::multiply_and_divide;

#endif

}  // namespace tidepool::detail

#if defined(__MINGW32__) && defined(__x86_64__)
namespace tidepool::detail {

/// Wherever it is not inlined, MinGW's own is the x87's, which rounds twice.
inline double rounded_sqrt(double x) {
  using Pair = double __attribute__((vector_size(16)));
  return __builtin_ia32_sqrtsd(Pair{x, 0})[0];
}
/// Rounding twice does a float no harm.
inline float rounded_sqrt(float x) { return __builtin_sqrtf(x); }

}  // namespace tidepool::detail
#define TIDEPOOL_SQRT ::tidepool::detail::rounded_sqrt
#else
#define TIDEPOOL_SQRT std::sqrt
#endif
