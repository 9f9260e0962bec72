// What becomes of an exception that one of the host's hooks throws.
#include "src/runtime/database/callbacks.h"

#include <cstdio>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

// These run in the midst of a frame, which must go on in the default floating-point mode.
template <class... Arguments>
void log_exceptions(const World& world, std::string_view name, Callback<void(Arguments...)>& hook) {
  if (!hook) return;
  hook = [&world, name, inner = hook](Arguments... arguments) {
    world.log_thrown(name, inner.call(arguments...));
    DefaultFloatMode::enforce();
  };
}

}  // namespace

Status exception_status(const char* what) {
  return {Code::exception, what != nullptr ? concat("it threw an exception: ", what)
                                           : "it threw something that is no std::exception"};
}

void print_thrown(const Status& thrown) {
  std::fprintf(stderr, "tidepool: a callback failed: %s\n", thrown.message().c_str());
}

Options with_guarded_hooks(const World& world, Options options) {
  log_exceptions(world, "the executor", options.executor);
  log_exceptions(world, "profiler.begin", options.profiler.begin);
  log_exceptions(world, "profiler.end", options.profiler.end);
  log_exceptions(world, "effect_trace", options.effect_trace);
  return options;
}

}  // namespace tidepool::detail
