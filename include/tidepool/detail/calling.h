// How the API calls a function of the host's.
#pragma once

#include <type_traits>

namespace tidepool::detail {

/// A result would be lost, so one is refused. That also leaves room to give results a meaning.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline void call_host(Function& function, Arguments&&... arguments) {
  static_assert(std::is_void_v<decltype(function(static_cast<Arguments&&>(arguments)...))>,
                "this function must return void: it cannot stop the loop, and a Status would be lost");
  function(static_cast<Arguments&&>(arguments)...);
}

}  // namespace tidepool::detail
