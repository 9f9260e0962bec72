// How a generated query, command or function hands its rows to the caller.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/detail/calling.h"
#include "tidepool/nullable.h"

namespace tidepool::detail {

/// Refers to a callable that outlives it, so a query's loops need not be templates.
template <class Row>
class RowSink {
 public:
  template <class Visit>
  explicit RowSink(Visit* visit)
      : visit_(visit), call_([](const void* stored, const Row& row) {
          call_host(*static_cast<Visit*>(const_cast<void*>(stored)), row);
        }) {}

  void operator()(const Row& row) const { call_(visit_, row); }

 private:
  const void* visit_;
  void (*call_)(const void*, const Row&);
};

/// Carries an exception of the host's `visit` around a query's loops, which may be built without exceptions.
/// The rows after the one that threw are passed over.
template <class Row, class Visit>
class CatchingSink {
 public:
  explicit CatchingSink(Visit& visit) : visit_(visit) {}

  RowSink<Row> get() { return RowSink<Row>(this); }
  void operator()(const Row& row) {
    if (!thrown_) catch_into(thrown_, [&] { call_host(visit_, row); });
  }
  /// Throws what `visit` threw, or else returns the query's outcome.
  Status finish(Status outcome) const {
    rethrow<Visit>(thrown_);
    return outcome;
  }

 private:
  Visit& visit_;
  Thrown thrown_;
};

/// A column of a row that the caller keeps, from the same column of a view.
template <class T>
auto owned(const T& value) {
  if constexpr (requires { typename T::Owned; }) {
    return static_cast<typename T::Owned>(value);
  } else {
    return value;
  }
}
inline std::string owned(std::string_view text) { return std::string(text); }
template <class Element>
std::vector<Element> owned(std::span<const Element> elements) {
  return {elements.begin(), elements.end()};
}
template <class T>
auto owned(const Nullable<T>& value) -> Nullable<decltype(owned(*value))> {
  if (!value) return {};
  return owned(*value);
}

}  // namespace tidepool::detail
