// What `observe` and `subscribe` give: whether they succeeded, and the way to end them.
#pragma once

#include <utility>

#include "tidepool/callback.h"
#include "tidepool/status.h"

namespace tidepool {
namespace detail {

template <class Signature>
struct Listener;

}  // namespace detail

/// Dropping it ends nothing. It may be copied, and may outlive its database.
class [[nodiscard]] Subscription : public Status {
 public:
  Subscription() = default;
  Subscription(Status outcome) : Status(std::move(outcome)) {}

  /// The function is not called again, and the database lets go of it in due course. On the database's
  /// thread, which includes the function itself.
  void end() const {
    if (has_ended_) *has_ended_ = true;
  }

 private:
  template <class>
  friend struct detail::Listener;

  detail::Shared<bool> has_ended_;
};

/// The database's side of a Subscription.
template <class... Arguments>
struct detail::Listener<void(Arguments...)> {
  void operator()(Arguments... arguments) const {
    if (!*has_ended) callback(arguments...);
  }
  Subscription subscription() const {
    Subscription token;
    token.has_ended_ = has_ended;
    return token;
  }

  Callback<void(Arguments...)> callback;
  Shared<bool> has_ended = share<bool>(false);
};

}  // namespace tidepool
