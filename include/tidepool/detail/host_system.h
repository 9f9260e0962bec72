// Turns a host's function into a system: its parameter types give the manifest, and how to call it.
#pragma once

#include <type_traits>
#include <utility>
#include <vector>

#include "tidepool/detail/calling.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/pointers.h"
#include "tidepool/parameters.h"

namespace tidepool::detail {

struct HostSystem {
  std::vector<Access> access;
  bool uses_scratch = false;
  std::size_t scratch_bytes = 0;
  bool (*run)(void* state, Run& run) = nullptr;
  Shared<void> state;
};

/// A type is a parameter if it has `declare(Manifest&)` and can be made from a RunContext.
template <class Parameter>
struct ParameterOf {
  static_assert(
      std::is_constructible_v<Parameter, RunContext&>,
      "a system's parameters are Read, Write, Emit, Commands, Call, Query, Scratch and const Frame&");
  static void declare(Manifest& manifest) { Parameter::declare(manifest); }
  static Parameter make(RunContext& context) { return Parameter(context); }
};

template <>
struct ParameterOf<Frame> {
  static void declare(Manifest&) {}
  static Frame make(RunContext& context) { return context.run; }
};

template <class Return, class... Parameters>
struct Signature {
  using Outcome = Return;

  static void declare([[maybe_unused]] Manifest& manifest) {
    (ParameterOf<std::remove_cvref_t<Parameters>>::declare(manifest), ...);
  }

  template <class Function>
  static Return call(Function& function, [[maybe_unused]] RunContext& context) {
    // As named values, so that the function may take them by reference.
    const auto pass = [&](auto... parameters) { return function(static_cast<Parameters&&>(parameters)...); };
    return pass(ParameterOf<std::remove_cvref_t<Parameters>>::make(context)...);
  }
};

template <class Return, class... Parameters>
Signature<Return, Parameters...> signature_of(Return (*)(Parameters...));
template <class Return, class Class, class... Parameters>
Signature<Return, Parameters...> signature_of(Return (Class::*)(Parameters...));
template <class Return, class Class, class... Parameters>
Signature<Return, Parameters...> signature_of(Return (Class::*)(Parameters...) const);
template <class Function>
auto signature_of(const Function&) -> decltype(signature_of(&Function::operator()));

template <class Function>
HostSystem make_host_system(const Catalog& catalog, Function function, std::size_t scratch_bytes) {
  static_assert(
      requires { signature_of(function); },
      "a system's parameter types are its manifest, so they cannot be `auto`");
  using Called = decltype(signature_of(function));
  static_assert(std::is_void_v<typename Called::Outcome> || std::is_same_v<typename Called::Outcome, Status>,
                "a system returns void or Status");
  struct State {
    Function function;
    std::size_t scratch_bytes;
  };
  const auto run_state = [](void* erased, Run& run) {
    State& state = *static_cast<State*>(erased);
    RunContext context{run, state.scratch_bytes};
    Status thrown = catch_as_status([&] {
      if constexpr (std::is_void_v<typename Called::Outcome>) {
        Called::call(state.function, context);
      } else if (Status status = Called::call(state.function, context); !status) {
        run.fail(std::move(status));
      }
    });
    DefaultFloatMode::enforce();
    return thrown.ok() ? run.failure.ok() : run.fail(std::move(thrown));
  };
  Manifest manifest{catalog, {}};
  Called::declare(manifest);
  return {std::move(manifest.access), manifest.uses_scratch, scratch_bytes, run_state,
          share<State>(State{std::move(function), scratch_bytes})};
}

/// A hand-written system's `when`, or nothing.
struct HostCondition {
  HostCondition() = default;
  template <class Function, class Called = decltype(signature_of(std::declval<Function>()))>
  HostCondition(Function function) : declare(Called::declare), state(share<Function>(std::move(function))) {
    static_assert(std::is_same_v<typename Called::Outcome, bool>, "a `when` returns bool");
    holds = [](void* erased, Run& run) {
      RunContext context{run};
      bool is_wanted = false;
      Status thrown =
          catch_as_status([&] { is_wanted = Called::call(*static_cast<Function*>(erased), context); });
      DefaultFloatMode::enforce();
      return thrown.ok() ? is_wanted : run.fail(std::move(thrown));
    };
  }

  void (*declare)(Manifest& manifest) = nullptr;
  bool (*holds)(void* state, Run& run) = nullptr;
  Shared<void> state;
};

}  // namespace tidepool::detail
