// Refuses compiler flags that let floats differ from IEEE 754. They would change what queries and systems
// compute, and lose NaNs. The library and each generated source file include this; a game's own files do not.
#pragma once

// GCC clears __GCC_IEC_559 for each such flag. Clang has macros for only two of them.
#if defined(__FAST_MATH__) || defined(_M_FP_FAST) ||           \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error "-ffast-math or a part of it would change Tidepool's results; give generated files -fno-fast-math"
#endif

#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ == 2
#error "x87 arithmetic would change Tidepool's results; compile with -msse2 -mfpmath=sse"
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#pragma fp_contract(off)
#endif

#if defined(__clang__)
// Clang rejects the middle pragma under -funsafe-math-optimizations or a part of it, and prints its line.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(push)
#pragma float_control(except, on)  // Tidepool needs exact floats: give generated files -fno-fast-math
#pragma float_control(pop)

#if __has_attribute(error)
namespace tidepool::detail {

[[gnu::error(
    "a part of -ffast-math would change Tidepool's results; give generated files -fno-fast-math")]] void
refuse_loose_floats();

// Nothing announces -fno-honor-nans or -fno-honor-infinities, and some targets ignore the pragma. But only
// such flags let the optimiser answer one of these questions without knowing `x`, which leaves the call in.
[[gnu::used]] static void check_floats_are_exact(double x) {
  using Bits = unsigned long long;
  if (__builtin_constant_p(__builtin_isnan(x)) || __builtin_constant_p(__builtin_isinf(x)) ||
      __builtin_constant_p(__builtin_bit_cast(Bits, x + 0.0) == __builtin_bit_cast(Bits, x)) ||
      __builtin_constant_p(__builtin_bit_cast(Bits, x / 3) == __builtin_bit_cast(Bits, x * (1.0 / 3))))
    refuse_loose_floats();
}

}  // namespace tidepool::detail
#endif

// With no optimiser to ask, those two flags are undone for the rest of the file. The first pragma also allows
// fused multiply-adds, which the second takes back.
#ifndef __OPTIMIZE__
#pragma float_control(precise, on)
#pragma clang fp contract(off)
#endif
#pragma clang diagnostic pop
#endif
