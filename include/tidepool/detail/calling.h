// How the API calls a function of the host's.
//
// The libraries are built without exceptions, so none may unwind through them. These templates are compiled
// with the host's own flags, and catch on its side.
#pragma once

#include <exception>
#include <type_traits>

#include "tidepool/detail/compiler.h"
#include "tidepool/detail/pointers.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// A result would be lost, so one is refused. That also leaves room to give results a meaning.
template <class Function, class... Arguments>
TIDEPOOL_FORCE_INLINE void call_host(Function& function, Arguments&&... arguments) {
  static_assert(std::is_void_v<decltype(function(static_cast<Arguments&&>(arguments)...))>,
                "this function must return void: it cannot stop the loop, and a Status would be lost");
  function(static_cast<Arguments&&>(arguments)...);
}

/// The failure that stands for an exception. `what` is null if that is no std::exception.
Status exception_status(const char* what);

/// Calls `action`, and turns what it throws into a failure. It is for a function that the database keeps.
template <class Action>
Status catch_as_status(const Action& action) {
#ifdef __cpp_exceptions
  try {
    action();
  } catch (const std::exception& exception) {
    return exception_status(exception.what());
  } catch (...) {
    return exception_status(nullptr);
  }
#else
  action();
#endif
  return {};
}

/// An exception on its way around the library's stack frames, or nothing.
using Thrown = Shared<void>;

/// Calls `action`, and sets `thrown` if it throws.
template <class Action>
void catch_into([[maybe_unused]] Thrown& thrown, const Action& action) {
#ifdef __cpp_exceptions
  try {
    action();
  } catch (...) {
    thrown = share<std::exception_ptr>(std::current_exception());
  }
#else
  action();
#endif
}

/// Throws it again, if there is one. `Function` is the type of what threw, which keeps the linker from taking
/// the instance of a file that has no exceptions.
template <class Function>
void rethrow([[maybe_unused]] const Thrown& thrown) {
#ifdef __cpp_exceptions
  if (thrown) [[unlikely]]
    std::rethrow_exception(*static_cast<const std::exception_ptr*>(thrown.get()));
#endif
}

}  // namespace tidepool::detail
