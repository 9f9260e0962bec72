// Rows, failures and plans as JSON.
#include <absl/strings/str_replace.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "src/base/strings.h"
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

using Json = nlohmann::ordered_json;

// With a space after each colon and comma. A line end inside a string is escaped, and so is left alone.
std::string on_one_line(const Json& value) {
  return absl::StrReplaceAll(value.dump(0, ' ', false, Json::error_handler_t::replace),
                             {{",\n", ", "}, {"\n", ""}}) +
         "\n";
}

// Rows are written piece by piece, because a Json would round a `decimal` or `fixed64` to a double.
template <class Item>
std::string json_list(std::size_t count, Item item, char open = '[', char close = ']') {
  return concat(open, join_first(count, ", ", item), close);
}

std::string json_value(const Catalog& catalog, const Type& type, const std::byte* cell) {
  if (is_null(catalog, type, cell)) return "null";
  if (type.kind == TypeKind::array) {
    const std::size_t stride = detail::extent_of(catalog, *type.element).size;
    return json_list(type.length,
                     [&](std::size_t i) { return json_value(catalog, *type.element, cell + i * stride); });
  }
  if (type.is_list()) {
    const std::size_t stride = detail::extent_of(catalog, *type.element).size;
    const auto list = detail::load<detail::TextCell>(cell);
    return json_list(list.size / stride, [&](std::size_t i) {
      return json_value(catalog, *type.element, reinterpret_cast<const std::byte*>(list.data) + i * stride);
    });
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

Json json_estimate(std::optional<double> value) {
  const double rounded = std::round(std::fmin(value.value_or(0), 1e300) * 100) / 100;
  return rounded == std::floor(rounded) && rounded < 1e15 ? Json(static_cast<std::int64_t>(rounded))
                                                          : Json(rounded);
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// The members that only some nodes have.
void add_extras(const planner::Explanation& plan, Json& node) {
  if (plan.actual) {
    node["actual_rows"] = plan.actual->rows;
    node["runs"] = plan.actual->runs;
    node["time_us"] = json_estimate(plan.actual->microseconds);
    node["bad_estimate"] = !planner::misjudgement(plan).empty();
  }
  if (!plan.system.empty()) {
    node["system"] = plan.system;
    node["after"] = Json::array();
    for (const planner::Predecessor& item : plan.after)
      node["after"].push_back({{"system", item.system},
                               {"constraint", item.constraint},
                               {"conflict", text_or_null(item.conflict)}});
  }
  if (!plan.notes.empty()) node["notes"] = plan.notes;
  for (const planner::Advice& item : plan.advice) {
    node["advice"].push_back({{"table", item.table},
                              {"text", item.text},
                              {"caveat", text_or_null(item.caveat)},
                              {"cost_before", json_estimate(item.cost_before)},
                              {"cost_after", json_estimate(item.cost_after)}});
  }
}

Json json_plan(const planner::Explanation& plan, bool why) {
  Json node = {
      {"op", plan.op},         {"table", text_or_null(plan.table)}, {"index", text_or_null(plan.index)},
      {"detail", plan.detail}, {"rows", json_estimate(plan.rows)},  {"cost", json_estimate(plan.cost)}};
  add_extras(plan, node);
  node["children"] = Json::array();
  for (const planner::Explanation& child : plan.children) node["children"].push_back(json_plan(child, why));
  node["rejected"] = Json::array();
  for (const planner::Rejected& loser : std::span(plan.rejected).first(why ? plan.rejected.size() : 0))
    node["rejected"].push_back(
        {{"op", loser.op}, {"detail", loser.detail}, {"cost", json_estimate(loser.cost)}});
  return node;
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
  return on_one_line(
      {{"error",
        {{"code", failure.name()}, {"message", failure.message()}, {"kind", to_string(failure.code())}}}});
}

std::string plan_as_json(const planner::Explanation& plan, bool why) {
  return on_one_line(json_plan(plan, why));
}

}  // namespace tidepool::cli
