// Words each operator of a view, and what a changed row costs it.
#include "planner/views/text.h"

#include <algorithm>

#include "sql/expr_text.h"
#include "tidepool/detail/concat.h"

namespace tidepool::planner {
namespace {

class ViewExplainer {
 public:
  ViewExplainer(const Catalog& catalog, const sql::View& view) : catalog_(catalog), view_(view) {}

  Explanation explain(const ViewOperator& node) const {
    // In the order of ViewOperator::Kind.
    constexpr std::array kNames = {"Changes",    "KeptJoin", "KeptLeftJoin",  "KeptSemiJoin", "KeptAntiJoin",
                                   "KeptGroups", "KeptTopN", "KeptGroupTopN", "KeptAppend"};
    Explanation result{.op = kNames[static_cast<std::size_t>(node.kind)]};
    std::string& words = result.detail;
    const auto list = [&](const std::string& item) {
      words += detail::concat(words.empty() ? "" : ", ", item);
    };
    if (node.kind == ViewOperator::Kind::source) {
      const sql::Alias& alias = view_.symbols.aliases[node.alias];
      const TableInfo& table = catalog_.tables[alias.table];
      result.table = table.name;
      result.store = table.kind == TableKind::ephemeral ? "at each boundary"
                     : table.backing == Backing::view   ? "view"
                                                        : "at each commit";
      if (alias.name != table.name) words = alias.name;
    }
    for (std::size_t i = 0; i < node.keys[0].size(); ++i) {
      const bool has_no_key = std::holds_alternative<sql::Literal>(node.keys[0][i].node);
      list(has_no_key ? "one row to all"
                      : detail::concat(text(node.keys[0][i]), " = ", text(node.keys[1][i])));
    }
    for (const sql::Expr& test : node.tests) list(text(test));
    for (const sql::Definition& key : node.aggregate.keys)
      list((words.empty() ? "by " : "") + text(key.value));
    for (const sql::SortKey& key : node.order.keys)
      list(detail::concat(!words.empty()           ? ""
                          : node.take == INT64_MAX ? "all by "
                                                   : detail::concat(node.take, " by "),
                          key.descending ? "-" : "", text(key.value)));
    for (const sql::Definition& key : node.groups)
      words += (&key == node.groups.data() ? " for each " : ", ") + text(key.value);
    for (std::size_t i = 0; i < node.filters.size(); ++i)
      words += detail::concat(i != 0 ? ", " : words.empty() ? "where " : " where ", text(node.filters[i]));
    if (node.multiplies)
      result.notes.emplace_back("many to many: a changed row costs as much as it has matches");
    for (const ViewOperator& input : node.inputs) result.children.push_back(explain(input));
    return result;
  }

 private:
  std::string text(const sql::Expr& expr) const { return sql::expr_text(catalog_, view_, expr); }

  const Catalog& catalog_;
  const sql::View& view_;
};

}  // namespace

Explanation explain_view(const Catalog& catalog, const sql::View& view, const ViewOperator& root) {
  Explanation result{.op = "View", .table = view.name};
  for (const IndexInfo& index : catalog.tables[view.table].indexes)
    result.notes.push_back((index.is_sorted() ? "has the sorted index " : "has the lookup index ") +
                           index.name);
  result.children.push_back(ViewExplainer(catalog, view).explain(root));
  return result;
}

}  // namespace tidepool::planner
