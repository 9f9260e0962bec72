// Reads and sets the floating-point mode, on each kind of processor.
#include "tidepool/detail/float_mode.h"

#include <cfenv>
#include <cstring>

namespace tidepool::detail {
namespace {

#if defined(__x86_64__)

// MXCSR. Its low six bits only say which exceptions have happened.
constexpr std::uint64_t kDefaultFloatControl = 0x1F80;
bool is_default_float_control(std::uint64_t control) { return (control & 0xFFC0) == kDefaultFloatControl; }
std::uint64_t read_float_control() { return __builtin_ia32_stmxcsr(); }
void write_float_control(std::uint64_t control) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(control)); }

#elif defined(__aarch64__)

// FPCR.
constexpr std::uint64_t kDefaultFloatControl = 0;
bool is_default_float_control(std::uint64_t control) { return control == kDefaultFloatControl; }
std::uint64_t read_float_control() {
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}
void write_float_control(std::uint64_t control) { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }

#else

// <cfenv> cannot tell whether denormals are flushed, so the whole environment is replaced each time.
constexpr std::uint64_t kDefaultFloatControl = 0;
bool is_default_float_control(std::uint64_t /*control*/) { return false; }
std::uint64_t read_float_control() { return 0; }
void write_float_control(std::uint64_t /*control*/) {}

#endif

// The C library may print and parse by another register, as glibc does by the x87's, and not every one
// counts flushing as part of the environment. So both are set.
void set_default_float_mode() {
  std::fesetenv(FE_DFL_ENV);
  write_float_control(kDefaultFloatControl);
}

}  // namespace

DefaultFloatMode::DefaultFloatMode() : control_(read_float_control()) {
  if (is_default_float_control(control_)) [[likely]]
    return;
  std::fenv_t environment{};
  static_assert(sizeof(environment) <= kEnvironmentBytes);
  std::fegetenv(&environment);
  std::memcpy(environment_, &environment, sizeof(environment));
  was_changed_ = true;
  set_default_float_mode();
}

void DefaultFloatMode::put_back() {
  std::fenv_t environment{};
  std::memcpy(&environment, environment_, sizeof(environment));
  std::fesetenv(&environment);
  write_float_control(control_);
}

void DefaultFloatMode::enforce() {
  if (!is_default_float_control(read_float_control())) set_default_float_mode();
}

void DefaultFloatMode::pin(void* value) { asm volatile("" : : "r"(value) : "memory"); }

}  // namespace tidepool::detail
