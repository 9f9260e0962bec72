// Rows, failures and plans as JSON. Numbers are written from their own digits, never through a double.
#include <cmath>

#include "src/runtime/report/markup.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/detail/value_text.h"
#include "tools/cli/output.h"

namespace tidepool::cli {
namespace {

using detail::concat;
using report::json_text;

template <class Item>
std::string json_list(std::size_t count, Item item, char open = '[', char close = ']') {
  std::string text(1, open);
  for (std::size_t i = 0; i < count; ++i) text += concat(i > 0 ? ", " : "", item(i));
  return text + close;
}

std::string json_value(const Catalog& catalog, const Type& type, const std::byte* cell) {
  if (is_null(catalog, type, cell)) return "null";
  if (type.kind == TypeKind::array) {
    const std::size_t stride = detail::extent_of(catalog, *type.element).size;
    return json_list(type.length,
                     [&](std::size_t i) { return json_value(catalog, *type.element, cell + i * stride); });
  }
  if (type.kind == TypeKind::structure) {
    const std::vector<StructInfo::Field>& fields = catalog.structs[type.target].fields;
    const detail::StructLayout layout = detail::lay_out_struct(catalog, catalog.structs[type.target]);
    const auto field = [&](std::size_t i) {
      return concat(json_text(fields[i].name), ": ",
                    json_value(catalog, fields[i].type, cell + layout.offsets[i]));
    };
    return json_list(fields.size(), field, '{', '}');
  }
  const std::string text = format_value(catalog, type, cell);
  const bool is_finite = text != "NaN" && !text.ends_with("Infinity");
  return type.kind == TypeKind::boolean || (type.is_number() && is_finite) ? text : json_text(text);
}

std::string json_estimate(std::optional<double> value) {
  return value ? format_float(std::round(std::fmin(*value, 1e300) * 100) / 100) : "0";
}

std::string text_or_null(const std::string& text) { return text.empty() ? "null" : json_text(text); }

// The members that only some nodes have, each after a comma.
std::string json_extras(const planner::Explanation& plan) {
  const auto advice = [&](std::size_t i) {
    const planner::Advice& item = plan.advice[i];
    return concat(R"({"table": )", json_text(item.table), R"(, "text": )", json_text(item.text),
                  R"(, "caveat": )", text_or_null(item.caveat), R"(, "cost_before": )",
                  json_estimate(item.cost_before), R"(, "cost_after": )", json_estimate(item.cost_after),
                  "}");
  };
  const auto after = [&](std::size_t i) {
    const planner::Predecessor& item = plan.after[i];
    return concat(R"({"system": )", json_text(item.system), R"(, "constraint": )", json_text(item.constraint),
                  R"(, "conflict": )", text_or_null(item.conflict), "}");
  };
  std::string text;
  if (plan.actual) {
    text += concat(R"(, "actual_rows": )", plan.actual->rows, R"(, "runs": )", plan.actual->runs,
                   R"(, "time_us": )", json_estimate(plan.actual->microseconds), R"(, "bad_estimate": )",
                   planner::misjudgement(plan).empty() ? "false" : "true");
  }
  if (!plan.system.empty())
    text += concat(R"(, "system": )", json_text(plan.system), R"(, "after": )",
                   json_list(plan.after.size(), after));
  if (!plan.notes.empty())
    text += R"(, "notes": )" +
            json_list(plan.notes.size(), [&](std::size_t i) { return json_text(plan.notes[i]); });
  if (!plan.advice.empty()) text += R"(, "advice": )" + json_list(plan.advice.size(), advice);
  return text;
}

std::string json_plan(const planner::Explanation& plan, bool why) {
  const auto rejected = [&](std::size_t i) {
    const planner::Rejected& loser = plan.rejected[i];
    return concat(R"({"op": )", json_text(loser.op), R"(, "detail": )", json_text(loser.detail),
                  R"(, "cost": )", json_estimate(loser.cost), "}");
  };
  return concat(
      R"({"op": )", json_text(plan.op), R"(, "table": )", text_or_null(plan.table), R"(, "index": )",
      text_or_null(plan.index), R"(, "detail": )", json_text(plan.detail), R"(, "rows": )",
      json_estimate(plan.rows), R"(, "cost": )", json_estimate(plan.cost), json_extras(plan),
      R"(, "children": )",
      json_list(plan.children.size(), [&](std::size_t i) { return json_plan(plan.children[i], why); }),
      R"(, "rejected": )", json_list(why ? plan.rejected.size() : 0, rejected), "}");
}

}  // namespace

std::string rows_as_json(const Catalog& catalog, const compiler::ResultSet& rows) {
  const std::vector<loop::Column>& columns = rows.columns();
  const auto row = [&](std::size_t position) {
    return json_list(columns.size(), [&](std::size_t i) {
      return json_value(catalog, columns[i].type, rows.cell(position, i));
    });
  };
  return concat(R"({"columns": )",
                json_list(columns.size(), [&](std::size_t i) { return json_text(columns[i].name); }),
                R"(, "rows": )", json_list(rows.size(), row), "}\n");
}

std::string failure_as_json(const Status& failure) {
  return concat(R"({"error": {"code": )", json_text(failure.name()), R"(, "message": )",
                json_text(failure.message()), R"(, "kind": )", json_text(to_string(failure.code())), "}}\n");
}

std::string plan_as_json(const planner::Explanation& plan, bool why) { return json_plan(plan, why) + "\n"; }

}  // namespace tidepool::cli
