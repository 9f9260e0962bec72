// Prints bound trees, for `explain --stage bound`.
#pragma once

#include <string>
#include <vector>

#include "sql/expr_text.h"
#include "src/base/strings.h"

namespace tidepool::sql {

/// Each stage and clause is a line, with the pipelines that it holds indented below it. Every conversion is
/// shown, and so is the type of each variable and output.
std::string to_text(const Catalog& catalog, const Query& query);
std::string to_text(const Catalog& catalog, const View& view);
std::string to_text(const Catalog& catalog, const Command& command);
std::string to_text(const Catalog& catalog, const System& system);

/// Spells the parts of one routine, each in one line. A pipeline inside a part is only named.
struct PartText {
  const Catalog& catalog;
  const Routine& routine;
  Conversions conversions = Conversions::written;

  std::string text(const Expr& expr) const { return expr_text(catalog, routine, expr, conversions); }
  std::string text(const Definition& definition) const;
  std::string text(const Output& output) const;
  std::string text(const SortKey& key) const;
  std::string text(const AggregateCall& call) const;
  std::string text(const WindowCall& call) const;
  std::string text(const Assignment& assignment) const;
  std::string text(const Source& source) const;
  std::string text(const Stage& stage) const;
  /// A variable's name and type.
  std::string text(VariableId variable) const;

  template <class Part>
  std::string list(const std::vector<Part>& parts) const {
    return join_text(parts, ", ", [this](const Part& part) { return text(part); });
  }
};

/// Such as "union all".
std::string set_operator_text(SetOperator operation, bool all);

std::string_view spelling_of(AggregateFunction function);

}  // namespace tidepool::sql
