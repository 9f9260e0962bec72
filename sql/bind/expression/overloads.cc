// One function wins if it fits no argument worse than any other does.
#include "sql/bind/expression/overloads.h"

#include <algorithm>

#include "sql/bind/expression/arguments.h"
#include "sql/bind/expression/expressions.h"
#include "sql/bind/expression/fold.h"
#include "sql/bind/expression/inlining.h"
#include "sql/bind/expression/names.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

/// Best first.
enum class Likeness : std::uint8_t { exact, nullable, widened, converted, narrowed, none };

Likeness match_of_value(const Binder& binder, const Expr& value, const Type& to) {
  const Type& from = value.type;
  if (from.nullable && !to.nullable && !binder.environment.is_sql) return Likeness::none;
  if (from.without_null() == to.without_null())
    return from.nullable == to.nullable ? Likeness::exact : Likeness::nullable;
  if (converts_implicitly(from, to))
    return from.is_integer() == to.is_integer() ? Likeness::widened : Likeness::converted;
  if (binder.environment.is_sql && from.is_float() && to.is_float()) return Likeness::narrowed;
  if (!from.is_integer() || !to.is_integer()) return Likeness::none;
  const std::optional<WholeNumber> constant = fold_integer(value);
  return (constant ? fits(*constant, to) : binder.arithmetic() == Arithmetic::checked) ? Likeness::narrowed
                                                                                       : Likeness::none;
}

// A literal has no type yet, and is best at the one that it would take alone.
Likeness match_of_literal(const syntax::Expr& literal, Freedom freedom, const Type& to) {
  const auto ranked = [&](TypeKind alone, bool is_kin, bool converts) {
    if (to.kind == alone) return to.nullable ? Likeness::nullable : Likeness::exact;
    return is_kin ? Likeness::widened : converts ? Likeness::converted : Likeness::none;
  };
  if (freedom == Freedom::real) return ranked(TypeKind::float64, to.is_float(), to.is_scaled());
  if (const auto* keyword = literal.as<syntax::Keyword>())
    return (*keyword == syntax::Keyword::null ? to.nullable : to.kind == TypeKind::handle) ? Likeness::exact
                                                                                           : Likeness::none;
  if (freedom == Freedom::open) return Likeness::exact;
  if (literal.as<syntax::ArrayLiteral>()) {
    if (to.element == nullptr || (!to.is_list() && to.length != literal.operands.size()))
      return Likeness::none;
    return to.is_list() ? Likeness::widened : Likeness::exact;
  }
  if (const auto* text = literal.as<syntax::Text>()) {
    if (text->is_binary) return ranked(TypeKind::binary, false, false);
    return ranked(
        TypeKind::string, to.is_text(),
        to.kind == TypeKind::datetime || to.kind == TypeKind::timespan || to.kind == TypeKind::guid);
  }
  if (!literal.operands.empty()) return match_of_literal(literal.operands.back(), freedom, to);
  return ranked(TypeKind::int32, to.is_integer(), to.is_number());
}

std::optional<AliasId> row_named_by(const Binder& binder, const syntax::Expr& argument) {
  const Row* row = peek_field(binder, argument) == nullptr ? peek_row(binder, argument) : nullptr;
  return row != nullptr ? row->alias : std::nullopt;
}

Likeness match_of(const Binder& binder, const syntax::Expr& argument, const Entity::Parameter& parameter) {
  const std::optional<AliasId> row = row_named_by(binder, argument);
  if (row || parameter.row)
    return row && binder.routine.symbols.aliases[*row].table == parameter.row ? Likeness::exact
                                                                              : Likeness::none;
  const auto bound = binder.bound_early.find(&argument);
  if (bound != binder.bound_early.end()) return match_of_value(binder, bound->second, parameter.type);
  return match_of_literal(argument, freedom_of(binder, argument), parameter.type);
}

std::string signature_text(const Environment& environment, const Entity& function) {
  const auto spell = [&](const Entity::Parameter& parameter) {
    return parameter.row ? environment.table(*parameter.row).name : environment.catalog.spell(parameter.type);
  };
  return concat('`', function.declaration->name.text, '(', join_text(function.parameters, ", ", spell),
                ")` at ", function.location);
}

struct Candidate {
  const Entity* function = nullptr;
  std::vector<Likeness> matches = {};
};

// Null after an error.
const Entity* best_of(Binder& binder, const std::vector<Candidate>& fitting, const syntax::Expr& call) {
  const auto beats = [](const Candidate& a, const Candidate& b) {
    return a.matches != b.matches && std::ranges::equal(a.matches, b.matches, std::less_equal());
  };
  std::vector<const Entity*> unbeaten;
  for (const Candidate& candidate : fitting) {
    if (std::ranges::none_of(fitting, [&](const Candidate& other) { return beats(other, candidate); }))
      unbeaten.push_back(candidate.function);
  }
  if (unbeaten.size() == 1) return unbeaten[0];
  Environment& environment = binder.environment;
  environment.fail(Problem::ambiguous_name, call.span,
                   concat("this call fits both ", signature_text(environment, *unbeaten[0]), " and ",
                          signature_text(environment, *unbeaten[1])),
                   "give an argument its type with `as`");
  return nullptr;
}

// `abs`, `min` and their kin take integers as they are, which beats turning them into floats.
bool is_better_built_in(const Binder& binder, const Entity& function, const syntax::Expr& call) {
  const auto built_in =
      std::ranges::find(all_operations(), function.declaration->name.text, &OperationInfo::name);
  if (built_in == all_operations().end() || built_in->family != Family::numbers ||
      call.operands.size() < built_in->least || call.operands.size() > built_in->most)
    return false;
  bool converts = false;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const auto typed = binder.bound_early.find(&call.operands[i]);
    if (typed == binder.bound_early.end() ? freedom_of(binder, call.operands[i]) == Freedom::real
                                          : !typed->second.type.is_integer())
      return false;
    converts |= typed != binder.bound_early.end() && !function.parameters[i].type.is_integer();
  }
  return converts;
}

}  // namespace

std::optional<const Entity*> choose_overload(Binder& binder, const Entity& functions,
                                             const syntax::Expr& call, bool has_built_in) {
  Environment& environment = binder.environment;
  if (!environment.require(functions, call.span)) return std::nullopt;
  std::vector<Candidate> candidates;
  for (const Entity& function : functions.overloads) {
    if (function.parameters.size() == call.operands.size()) candidates.push_back({&function});
  }
  if (candidates.empty() && has_built_in) return nullptr;
  // With no choice, binding the arguments says best what is wrong with them.
  if (candidates.size() == 1 && !has_built_in) return candidates[0].function;
  if (candidates.empty() && functions.overloads.size() == 1) {
    const std::size_t count = functions.overloads[0].parameters.size();
    check_argument_count(environment, call, count, count);
    return std::nullopt;
  }
  for (const syntax::Expr& argument : call.operands) {
    if (freedom_of(binder, argument) != Freedom::typed || row_named_by(binder, argument)) continue;
    Bound value = binder.bind(argument);
    if (!value) return std::nullopt;
    binder.bound_early.emplace(&argument, *std::move(value));
  }
  for (Candidate& candidate : candidates) {
    for (std::size_t i = 0; i < call.operands.size(); ++i)
      candidate.matches.push_back(match_of(binder, call.operands[i], candidate.function->parameters[i]));
  }
  std::erase_if(candidates, [](const Candidate& candidate) {
    return std::ranges::count(candidate.matches, Likeness::none) != 0;
  });
  if (!candidates.empty()) {
    const Entity* best = best_of(binder, candidates, call);
    if (best != nullptr && is_better_built_in(binder, *best, call)) return nullptr;
    return best != nullptr ? std::optional(best) : std::nullopt;
  }
  if (has_built_in) return nullptr;
  return environment.fail(Problem::wrong_arguments, call.span,
                          concat("no ", quote(functions.declaration->name.text), " takes these arguments"),
                          "there are: " + join_text(functions.overloads, "; ", [&](const Entity& function) {
                            return signature_text(environment, function);
                          }));
}

}  // namespace tidepool::sql
