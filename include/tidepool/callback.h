// A stored callable, for hooks. It spares every user of the API the cost of parsing <functional>.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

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
      : function_(std::make_shared<Function>(std::move(function))),
        call_([](void* stored, Arguments... arguments) { (*static_cast<Function*>(stored))(arguments...); }) {
  }

  explicit operator bool() const { return function_ != nullptr; }
  /// Does nothing when empty.
  void operator()(Arguments... arguments) const {
    if (function_ != nullptr) call_(function_.get(), arguments...);
  }

 private:
  std::shared_ptr<void> function_;
  void (*call_)(void*, Arguments...) = nullptr;
};

}  // namespace tidepool
