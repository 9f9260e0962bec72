// What the names of one view stand for, while it is being planned.
#pragma once

#include <optional>
#include <string>

#include "planner/logical/references.h"
#include "sql/diagnostics.h"

namespace tidepool::planner {

class ViewScope {
 public:
  ViewScope(const Catalog& known_catalog, const sql::View& bound, sql::Diagnostics& sink)
      : catalog(known_catalog), view(bound), diagnostics(sink) {}

  /// Makes a nested pipeline's variables stand for its outputs.
  void name(const std::vector<sql::Definition>& outputs, bool are_exported);
  void note_may_miss(const Names& names) { may_miss_.insert(names.aliases.begin(), names.aliases.end()); }

  /// What `expr` needs. Of the variables that are exported, it looks through only `exports`.
  References reads(const sql::Expr& expr, const std::set<sql::VariableId>& exports = {}) const;
  /// What `expr` is, apart from names and from conversions that keep every value.
  std::optional<Reference> subject(const sql::Expr& expr) const;
  /// Every derived column and nested output.
  Definitions all_definitions() const;

  /// `what` completes "a view cannot follow ...".
  std::nullopt_t refuse(sql::Span span, const std::string& what, std::string help) const;

  const Catalog& catalog;
  const sql::View& view;
  sql::Diagnostics& diagnostics;
  Definitions derived;

 private:
  struct Named {
    sql::Expr value;
    bool is_exported = false;
  };

  std::map<sql::VariableId, Named> named_;
  std::set<sql::AliasId> may_miss_;
};

}  // namespace tidepool::planner
