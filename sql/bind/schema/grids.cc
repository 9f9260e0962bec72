// A `kind: grid` index: its axes, which may be fields of a struct, and the size of its cells.
#include <algorithm>
#include <cmath>

#include "sql/bind/binder.h"
#include "sql/bind/expression/fold.h"
#include "sql/bind/schema/tables.h"
#include "src/base/strings.h"
#include "tidepool/detail/layout.h"

namespace tidepool::sql {
namespace {

std::optional<double> number_of(const Expr& expr) {
  if (const std::optional<WholeNumber> whole = fold_integer(expr))
    return static_cast<double>(whole->magnitude) * (whole->negative ? -1 : 1);
  if (std::holds_alternative<Cast>(expr.node)) return number_of(expr.operands[0]);
  const auto* literal = std::get_if<Literal>(&expr.node);
  const auto* real = literal != nullptr ? std::get_if<double>(&literal->value) : nullptr;
  return real != nullptr ? std::optional(*real) : std::nullopt;
}

std::optional<double> bind_cell(Environment& environment, const Options& options) {
  if (!options.require("cell", "32")) return std::nullopt;
  Function function;
  const Bound value = Binder(environment, function, Context::constant).bind(*options.value("cell"));
  if (!value) return std::nullopt;
  const std::optional<double> cell = value->type.is_number() ? number_of(*value) : std::nullopt;
  if (cell && *cell > 0 && std::isfinite(*cell)) return cell;
  return environment.fail(Problem::invalid_option, value->span,
                          "`cell` takes a number above 0, or a constant that is one",
                          "about half the side of a usual box works well");
}

}  // namespace

void TableBinder::bind_grid(Options& options, std::optional<ColumnIndex> column, Span span) {
  const bool holds_rows = table_.kind == TableKind::ephemeral
                              ? table_.layout != Layout::external
                              : table_.kind == TableKind::persistent && table_.residency == Residency::memory;
  if (!holds_rows) {
    environment_.fail(Problem::invalid_index, span,
                      concat(environment_.describe(index_), " cannot have a grid"),
                      "a grid belongs to a table that holds its own rows in memory: an ephemeral one, or a "
                      "persistent one with `residency: memory`");
    return;
  }
  if (table_.kind == TableKind::persistent) options.forbid("filter", "does not apply to a grid");
  options.forbid("buckets", "applies only to `kind: bucketed`");
  options.forbid("range", "applies only to `kind: grouped_sorted`");
  const std::optional<double> cell = bind_cell(environment_, options);
  if (!column && !options.require("fields", "[x, y]")) return;
  GridInfo grid{.name = bind_index_name(options), .cell = cell.value_or(1)};
  for (const syntax::Name& path : column ? std::vector{fields_[*column]->name} : options.names("fields")) {
    if (!add_axes(path, grid)) return;
  }
  if (grid.axes.size() < 2 || grid.axes.size() > 3) {
    environment_.fail(Problem::invalid_index, span,
                      concat("a grid has two or three coordinates, but this one has ", grid.axes.size()),
                      "list them, as in `fields: [x, y]` or `fields: [at.x, at.z]`");
    return;
  }
  table_.grids.push_back(std::move(grid));
}

// Adds each number at or under `path`.
bool TableBinder::add_axes(const syntax::Name& path, GridInfo& grid) {
  const std::size_t dot = std::min(path.text.find('.'), path.text.size());
  const std::optional<ColumnIndex> column =
      environment_.find_column(index_, {path.text.substr(0, dot), path.span});
  if (!column || environment_.is_broken(index_, *column)) return false;
  const auto refuse = [&](std::string_view why) {
    environment_.fail(Problem::invalid_index, path.span,
                      concat(quote(path.text), " cannot be in a grid: ", why));
    return false;
  };
  if (column == table_.id_column) return refuse("it is the id");
  const std::string within = path.text.substr(dot);
  const Type* owner = &column_at(*column).type;
  for (const std::string_view step : split(within, '.')) {
    if (owner->kind != TypeKind::structure) break;
    environment_.mention(path.span, environment_.definition_of_member(*owner, step));
    const std::vector<StructInfo::Field>& fields = schema_.catalog.structs[owner->target].fields;
    if (const auto field = std::ranges::find(fields, step, &StructInfo::Field::name); field != fields.end())
      owner = &field->type;
  }
  const std::size_t before = grid.axes.size();
  for (const detail::Leaf& leaf : detail::leaves_of(schema_.catalog, column_at(*column).type)) {
    if (leaf.guards != 0 &&
        (within.starts_with(leaf.path.substr(0, leaf.path.size() - 1)) || leaf.path.starts_with(within)))
      return refuse("a coordinate is not nullable");
    if (leaf.path != within && !leaf.path.starts_with(within + '.')) continue;
    if (!leaf.type.is_number() || leaf.type.kind == TypeKind::decimal ||
        leaf.path.find('[') != std::string::npos)
      return refuse("a coordinate is an integer, a float or a fixed-point number");
    const auto is_it = [&](const GridInfo::Axis& axis) {
      return axis.column == column && axis.path == leaf.path;
    };
    if (std::any_of(grid.axes.begin(), grid.axes.end(), is_it)) return refuse("it is listed twice");
    grid.axes.push_back({*column, leaf.offset, leaf.path, leaf.type.kind});
  }
  return grid.axes.size() > before || refuse("it is no number, and no struct of numbers");
}

}  // namespace tidepool::sql
