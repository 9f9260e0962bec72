// Visits a variant with one lambda for each alternative.
#pragma once

#include <utility>
#include <variant>

namespace tidepool {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

template <class Variant, class... Cases>
decltype(auto) match(Variant&& value, Cases... cases) {
  return std::visit(Overloaded{std::move(cases)...}, std::forward<Variant>(value));
}

}  // namespace tidepool
