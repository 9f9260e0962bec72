// Reads and sets the floating-point mode.
#include "tidepool/detail/float_mode.h"

#include <cfenv>
#include <cstring>

#include "src/base/platform/processor.h"
#include "tidepool/detail/compiler.h"

namespace tidepool::detail {
namespace {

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

void DefaultFloatMode::pin(void* value) { use_opaquely(value); }

}  // namespace tidepool::detail
