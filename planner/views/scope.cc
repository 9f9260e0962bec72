// Follows names through derived columns and nested pipelines.
#include "planner/views/scope.h"

#include "planner/logical/predicates.h"
#include "tidepool/detail/concat.h"

namespace tidepool::planner {

void ViewScope::name(const std::vector<sql::Definition>& outputs, bool are_exported) {
  for (const sql::Definition& output : outputs) named_[output.variable] = {output.value, are_exported};
}

References ViewScope::reads(const sql::Expr& expr, const std::set<sql::VariableId>& exports) const {
  References needs;
  References seen;
  for (References open = derived.reads(expr); !open.empty();) {
    const Reference read = open.extract(open.begin()).value();
    if (!seen.insert(read).second) continue;
    const auto named = read.kind == Reference::Kind::variable ? named_.find(read.owner) : named_.end();
    if (named != named_.end() && (!named->second.is_exported || exports.contains(read.owner))) {
      derived.collect(named->second.value, open);
    } else if (read.kind != Reference::Kind::singleton) {
      needs.insert(read);
      if (read.is_of_alias() && may_miss_.contains(read.owner)) needs.insert(Reference::found(read.owner));
    }
  }
  return needs;
}

std::optional<Reference> ViewScope::subject(const sql::Expr& expr) const {
  for (const sql::Expr* current = &expr;;) {
    const std::optional<Reference> read = reference_of(without_widening(*current));
    if (!read || read->kind != Reference::Kind::variable) return read;
    const auto named = named_.find(read->owner);
    current = named != named_.end() ? &named->second.value : derived.find(read->owner);
    if (current == nullptr) return read;
  }
}

Definitions ViewScope::all_definitions() const {
  Definitions all = derived;
  for (const auto& [variable, named] : named_) all.add({variable, named.value});
  return all;
}

std::nullopt_t ViewScope::refuse(sql::Span span, const std::string& what, std::string help) const {
  diagnostics.report(sql::Problem::unmaintainable_view, span,
                     detail::concat("the view `", view.name, "` cannot follow ", what), std::move(help));
  return std::nullopt;
}

}  // namespace tidepool::planner
