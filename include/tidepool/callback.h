// A stored callable, for hooks. It spares every user of the API the cost of parsing <functional>.
#pragma once

#include <type_traits>
#include <utility>

#include "tidepool/detail/calling.h"
#include "tidepool/detail/pointers.h"

namespace tidepool {

namespace detail {
/// Says on stderr that a callback threw.
void print_thrown(const Status& thrown);
}  // namespace detail

template <class Signature>
class Callback;

/// Owns a lambda or function pointer, or is empty. Copies share the one callable. No exception
/// leaves a call of it.
template <class... Arguments>
class Callback<void(Arguments...)> {
 public:
  Callback() = default;

  template <class Function>
  requires(!std::is_same_v<Function, Callback> && std::is_invocable_v<Function&, Arguments...>)
      Callback(Function function)
      : function_(detail::share<Function>(std::move(function))),
        call_([](void* stored, Arguments... arguments) {
          return detail::catch_as_status(
              [&] { detail::call_host(*static_cast<Function*>(stored), arguments...); });
        }) {}

  explicit operator bool() const { return static_cast<bool>(function_); }
  /// Does nothing when empty. Fails with Code::exception if the callable throws.
  Status call(Arguments... arguments) const {
    return function_ ? call_(function_.get(), arguments...) : Status();
  }
  /// The same, with that failure going to stderr.
  void operator()(Arguments... arguments) const {
    if (!function_) return;
    if (const Status thrown = call_(function_.get(), arguments...); !thrown) detail::print_thrown(thrown);
  }

 private:
  detail::Shared<void> function_;
  Status (*call_)(void*, Arguments...) = nullptr;
};

}  // namespace tidepool
