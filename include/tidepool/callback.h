// A stored callable, for hooks. It spares every user of the API the cost of parsing <functional>.
#pragma once

#include <type_traits>
#include <utility>

#include "tidepool/detail/calling.h"
#include "tidepool/detail/pointers.h"

namespace tidepool {

template <class Signature>
class Callback;

/// Owns a lambda or function pointer, or is empty. Copies share the one callable, which must not throw.
template <class... Arguments>
class Callback<void(Arguments...)> {
 public:
  Callback() = default;

  template <class Function>
  requires(!std::is_same_v<Function, Callback> && std::is_invocable_v<Function&, Arguments...>)
      Callback(Function function)
      : function_(detail::share<Function>(std::move(function))),
        call_([](void* stored, Arguments... arguments) {
          detail::call_host(*static_cast<Function*>(stored), arguments...);
        }) {}

  explicit operator bool() const { return static_cast<bool>(function_); }
  /// Does nothing when empty.
  void operator()(Arguments... arguments) const {
    if (function_) call_(function_.get(), arguments...);
  }

 private:
  detail::Shared<void> function_;
  void (*call_)(void*, Arguments...) = nullptr;
};

}  // namespace tidepool
