// A grid rounds coordinates and bounds to floats, so a comparison serves it if that rounding keeps its order.
#include "planner/physical/boxes.h"

namespace tidepool::planner {
namespace {

using sql::Operation;

void add_bounds(const Context& context, const sql::Expr& test, const GridInfo& grid, BoxAccess& box) {
  const bool equal = is_operation(test, Operation::equal);
  const bool rises = is_operation(test, Operation::less) || is_operation(test, Operation::less_equal);
  if (!equal && !rises && !is_operation(test, Operation::greater) &&
      !is_operation(test, Operation::greater_equal))
    return;
  for (const std::size_t side : {0, 1}) {
    const sql::Expr& bound = test.operands[1 - side];
    if (Names{.aliases = {box.alias}}.provide_any(context.definitions.reads(bound))) continue;
    for (std::size_t axis = 0; axis < grid.axes.size(); ++axis) {
      const Reference column{Reference::Kind::column, box.alias, grid.axes[axis].column, box.old};
      if (!is_axis(context, test.operands[side], column, grid.axes[axis].path)) continue;
      const bool is_high = rises == (side == 0);
      if (equal || (is_high && !box.high[axis])) box.high[axis] = bound;
      if (equal || (!is_high && !box.low[axis])) box.low[axis] = bound;
    }
  }
}

}  // namespace

bool is_axis(const Context& context, const sql::Expr& written, const Reference& column,
             std::string_view path) {
  const sql::Expr& expr = context.definitions.resolve(without_widening(written));
  if (&expr != &written) return is_axis(context, expr, column, path);
  if (std::holds_alternative<sql::Cast>(expr.node)) {
    const Type& from = expr.operands[0].type;
    const bool rounds_once = expr.type.kind == TypeKind::float32 || detail::kind_info(from.kind).size < 8;
    return from.is_integer() && expr.type.is_float() && rounds_once &&
           is_axis(context, expr.operands[0], column, path);
  }
  const auto* field = std::get_if<sql::FieldRead>(&expr.node);
  if (field == nullptr) return path.empty() && reference_of(expr) == column;
  const std::string last =
      '.' + context.schema.catalog.structs[expr.operands[0].type.target].fields[field->field].name;
  return path.ends_with(last) &&
         is_axis(context, expr.operands[0], column, path.substr(0, path.size() - last.size()));
}

std::optional<BoxAccess> find_box(const Context& context, sql::AliasId alias, std::uint32_t grid,
                                  const std::vector<const Condition*>& conditions) {
  const GridInfo& info = context.table_of(alias).grids[grid];
  const std::vector<std::optional<sql::Expr>> open(info.axes.size());
  for (const bool old : {false, true}) {
    BoxAccess box{.alias = alias, .grid = grid, .low = open, .high = open, .old = old};
    for (const Condition* condition : conditions) add_bounds(context, *condition->expr, info, box);
    std::size_t closed = 0;
    for (std::size_t axis = 0; axis < open.size(); ++axis) closed += box.low[axis] && box.high[axis] ? 1 : 0;
    if (closed >= 2) return box;
  }
  return std::nullopt;
}

}  // namespace tidepool::planner
