// The processor's own registers: the control of floating-point arithmetic, and a counter of time.
#pragma once

#include <cstdint>

#if defined(_M_X64) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tidepool::detail {

#if defined(__x86_64__) || defined(_M_X64)

// MXCSR. Its low six bits only say which exceptions have happened.
inline constexpr std::uint64_t kDefaultFloatControl = 0x1F80;
inline bool is_default_float_control(std::uint64_t control) {
  return (control & 0xFFC0) == kDefaultFloatControl;
}
inline std::uint64_t read_float_control() { return _mm_getcsr(); }
inline void write_float_control(std::uint64_t control) { _mm_setcsr(static_cast<unsigned>(control)); }

#if defined(_MSC_VER)
inline std::int64_t processor_ticks() { return static_cast<std::int64_t>(__rdtsc()); }
#else
inline std::int64_t processor_ticks() { return static_cast<std::int64_t>(__builtin_ia32_rdtsc()); }
#endif

#else

inline constexpr std::uint64_t kDefaultFloatControl = 0;

#if defined(__aarch64__) && defined(__GNUC__)

// FPCR.
inline bool is_default_float_control(std::uint64_t control) { return control == kDefaultFloatControl; }
inline std::uint64_t read_float_control() {
  std::uint64_t control = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}
inline void write_float_control(std::uint64_t control) {
  __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory");
}

#else

// WebAssembly has only one mode. Anywhere else, <cfenv> cannot tell whether denormals are flushed, so the
// whole environment is replaced each time.
#if defined(__wasm__)
inline bool is_default_float_control(std::uint64_t /*control*/) { return true; }
#else
inline bool is_default_float_control(std::uint64_t /*control*/) { return false; }
#endif
inline std::uint64_t read_float_control() { return 0; }
inline void write_float_control(std::uint64_t /*control*/) {}

#endif

/// Always 0 where there is no such counter.
inline std::int64_t processor_ticks() { return 0; }

#endif

}  // namespace tidepool::detail
