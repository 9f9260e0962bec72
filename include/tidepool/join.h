// Loops over the entities that have rows in several tables of one domain.
//
// The function gets a row reference for each plain table and a Found for each optional one, in order, after
// the entity's handle if it takes that too. The other terms only filter. A disabled row counts as missing.
#pragma once

#include <type_traits>

#include "tidepool/rows.h"

namespace tidepool {

/// Terms for `Database::each`, which names tables by their row structs.
template <class Row>
struct With;
template <class Row>
struct Without;
template <class Row>
struct Maybe;
template <class... Rows>
struct AnyOf;

namespace detail {

template <class Row>
using WholeGrant = Grant<std::remove_const_t<Row>, !std::is_const_v<Row>>;

struct RowsPermit {
  template <class Grant, class Permit>
  static const Permit& of(const Rows<Grant, Permit>& rows) {
    return rows.permit_;
  }
};

/// A term, with the permit of the table or parameter that it came from.
template <class TermType, class Permit, class... Grants>
struct PermittedTerm {
  using Term = TermType;
  Permit permit;

  bool is_allowed() const { return (permit.template allows<Grants>() && ...); }
};

template <Role kRole, class Grant, class Permit>
using SingleTerm = PermittedTerm<Term<Grant, kRole>, Permit, Grant>;
template <class Permit, class... Grants>
using AnyTerm = PermittedTerm<typename AnyTermOf<Grants...>::Type, Permit, Grants...>;

template <class Grant, class Permit>
SingleTerm<Role::row, Grant, Permit> to_term(const Rows<Grant, Permit>& rows) {
  return {RowsPermit::of(rows)};
}
template <class Term, class Permit, class... Grants>
auto to_term(const PermittedTerm<Term, Permit, Grants...>& term) {
  return term;
}

/// The term that a template argument of `Database::each` stands for.
template <class Row>
struct HostTerm : SingleTerm<Role::row, WholeGrant<Row>, HostPermit> {};
template <class Row>
struct HostTerm<With<Row>> : SingleTerm<Role::present, WholeGrant<const Row>, HostPermit> {};
template <class Row>
struct HostTerm<Without<Row>> : SingleTerm<Role::absent, WholeGrant<const Row>, HostPermit> {};
template <class Row>
struct HostTerm<Maybe<Row>> : SingleTerm<Role::optional, WholeGrant<Row>, HostPermit> {};
template <class... Rows>
struct HostTerm<AnyOf<Rows...>> : AnyTerm<HostPermit, WholeGrant<const Rows>...> {};

}  // namespace detail

/// What join() returns. Use it at once.
template <class... Terms>
class [[nodiscard]] Join {
 public:
  template <class First, class... Others>
  explicit Join(const First& first, const Others&... others)
      : world_(first.permit.world()), allowed_(first.is_allowed() && (others.is_allowed() && ...)) {}

  /// In id order, on the calling thread. Structural changes are refused until it returns.
  template <class Function>
  void each(Function&& function) && {
    if (allowed_) detail::scan<Terms...>(world_, function);
  }
  /// As in Rows.
  template <class Function>
  void parallel_each(const Function& function) && {
    if (allowed_) detail::parallel_scan<Terms...>(world_, function);
  }

 private:
  detail::World& world_;
  bool allowed_;
};

/// Joins a system's Read and Write parameters, or tables, and the terms below made from them.
template <class... Sources>
auto join(const Sources&... sources) {
  return Join<typename decltype(detail::to_term(sources))::Term...>(detail::to_term(sources)...);
}

/// The entity must have a row there, which the function does not get.
template <class Grant, class Permit>
detail::SingleTerm<detail::Role::present, typename Grant::ReadOnly, Permit> with(
    const Rows<Grant, Permit>& rows) {
  return {detail::RowsPermit::of(rows)};
}

/// The entity must have no enabled row there.
template <class Grant, class Permit>
detail::SingleTerm<detail::Role::absent, typename Grant::ReadOnly, Permit> without(
    const Rows<Grant, Permit>& rows) {
  return {detail::RowsPermit::of(rows)};
}

/// The function gets a Found, which is empty for an entity with no row there.
template <class Grant, class Permit>
detail::SingleTerm<detail::Role::optional, Grant, Permit> maybe(const Rows<Grant, Permit>& rows) {
  return {detail::RowsPermit::of(rows)};
}

/// The entity must have a row in at least one of them.
template <class Permit, class First, class... Others>
detail::AnyTerm<Permit, typename First::ReadOnly, typename Others::ReadOnly...> any_of(
    const Rows<First, Permit>& first, const Rows<Others, Permit>&...) {
  return {detail::RowsPermit::of(first)};
}

}  // namespace tidepool
