// Lowers the nodes of an expression other than operators, and the reading of rows and variables.
#include "src/compiler/lower/values/expressions.h"

#include "planner/logical/predicates.h"
#include "src/compiler/lower/values/numbers.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::lower {
namespace {

using detail::concat;
using planner::Reference;
using What = Reference::Kind;

const Type kBool{.kind = TypeKind::boolean};

loop::Cell cell_within(const loop::Cell& whole, const detail::Leaf& leaf) {
  return {whole.column, leaf.type, whole.offset + leaf.offset, whole.path + leaf.path, whole.extra};
}

}  // namespace

void Expressions::compute_derived(const sql::Expr& expr) {
  // What is computed quietly must not fault ahead of that.
  bool is_quiet = false;
  planner::for_each_node(
      expr, [&](const sql::Expr& node) { is_quiet |= planner::is_operation(node, sql::Operation::quietly); });
  if (is_quiet) return;
  planner::for_each_node(expr, [&](const sql::Expr& node) {
    const auto* variable = std::get_if<sql::VariableRead>(&node.node);
    if (variable != nullptr && definitions_.find(variable->variable) != nullptr)
      read_variable(variable->variable);
  });
}

Value Expressions::value(const sql::Expr& expr) {
  // Derived columns come first, so that both sides of a branch share them.
  compute_derived(expr);
  return lower(expr);
}

Value Expressions::value_if(const Expr& condition, const sql::Expr& expr) {
  if (loop::is_true(condition)) return value(expr);
  return only_if(condition, expr.type, [&] { return value(expr); });
}

Expr Expressions::holds(const sql::Expr& predicate) {
  const Value result = value(predicate);
  return loop::both(result.present(), result.bare());
}

Expr Expressions::count(const sql::Expr& expr) {
  const Expr number = loop::convert(out_.canonical(value(expr)).back(), Kind::int64);
  if (loop::is_constant(number))
    return loop::select(compare(Op::less, number, loop::int64(0)), loop::int64(0), number);
  return out_.bind(loop::apply(Op::greater_of, {number, loop::int64(0)}), "count");
}

Value Expressions::lower(const sql::Expr& expr) {
  const Builder::At at(out_, expr.span);
  if (const std::optional<Reference> reference = planner::reference_of(expr)) {
    const Expr row_found = reference->kind == What::column ? found(reference->owner) : loop::boolean(true);
    return read(*reference).as(expr.type.nullable, row_found);
  }
  return match(
      expr.node, [&](const sql::Literal& node) { return literal(node, expr.type); },
      [&](const sql::Operation& node) { return operation(node, expr); },
      [&](const sql::Compose&) { return compose(expr); },
      [&](const sql::Cast& node) { return convert(lower(expr.operands[0]), expr.type, node.checked); },
      [&](const sql::Let& node) {
        define(node.variable, lower(expr.operands[0]));
        return lower(expr.operands[1]).as(expr.type.nullable);
      },
      [&](const sql::Subquery&) { return lower_subquery_(expr); }, [&](const auto&) { return part(expr); });
}

Value Expressions::exactly(const sql::Expr& expr) {
  return {expr.type, lower(expr).as(expr.type.nullable).leaves};
}

Value Expressions::literal(const sql::Literal& node, const Type& type) const {
  if (std::holds_alternative<std::monostate>(node.value)) return out_.zero(type);
  const Kind kind = loop::kind_of(out_.leaves(type).back().type);
  const Expr constant = match(
      node.value, [](std::monostate) { return Expr(); },
      [&](double number) { return loop::real(kind, number); },
      [](const std::string& text) { return loop::text(text); },
      [&](auto number) { return loop::integer(kind, static_cast<std::int64_t>(number)); });
  return Value::scalar(type.without_null(), constant).as(type.nullable);
}

// A field of a struct, or an element of an array or a list.
Value Expressions::part(const sql::Expr& expr) {
  if (expr.operands[0].type.is_list()) return list_element(expr);
  if (const std::optional<Place> place = place_of(expr)) {
    return load(*place).as(expr.type.nullable, loop::both(place->row_found, place->present));
  }
  const Value whole = lower(expr.operands[0]);
  const std::vector<Expr> leaves = whole.without_null().leaves;
  const auto slice = [&](const Type& type, std::size_t first) {
    const auto begin = leaves.begin() + static_cast<std::ptrdiff_t>(first);
    return Value{type, {begin, begin + std::ssize(out_.leaves(type))}};
  };
  if (const auto* field = std::get_if<sql::FieldRead>(&expr.node)) {
    const std::vector<StructInfo::Field>& fields = out_.catalog().structs[whole.type.target].fields;
    std::size_t first = 0;
    for (std::uint32_t i = 0; i < field->field; ++i) first += out_.leaves(fields[i].type).size();
    return slice(fields[field->field].type, first).as(expr.type.nullable, whole.present());
  }
  const Expr present = out_.bind(whole.present(), "present");
  const Expr index = element_index(expr, present);
  const std::size_t width = leaves.size() / whole.type.length;
  // A binary search of the elements, as nested selects.
  const std::function<Value(std::uint32_t, std::uint32_t)> pick = [&](std::uint32_t begin,
                                                                      std::uint32_t end) {
    if (end - begin == 1) return slice(*whole.type.element, begin * width);
    const std::uint32_t middle = (begin + end) / 2;
    Value low = pick(begin, middle);
    const Value high = pick(middle, end);
    for (std::size_t i = 0; i < width; ++i) {
      low.leaves[i] =
          loop::select(compare(Op::less, index, loop::int64(middle)), low.leaves[i], high.leaves[i]);
    }
    return low;
  };
  return pick(0, whole.type.length).as(expr.type.nullable, present);
}

Expr Expressions::element_index(const sql::Expr& expr, const Expr& active) {
  const std::uint32_t length = expr.operands[0].type.length;
  const Expr index = out_.bind(loop::convert(lower(expr.operands[1]).bare(), Kind::int64), "index");
  const Expr inside = out_.bind(
      compare(Op::less, loop::convert(index, Kind::uint64), loop::integer(Kind::uint64, length)), "inside");
  out_.fail_with(loop::both(active, loop::negation(inside)), Code::out_of_range,
                 concat("the array index {} is not from 0 to ", length - 1, "; test or clamp it first"),
                 {index});
  return loop::is_true(active) && !loop::is_false(inside) ? index
                                                          : loop::select(inside, index, loop::int64(0));
}

Value Expressions::compose(const sql::Expr& expr) {
  Value result{expr.type.without_null()};
  if (expr.type.is_list()) {
    std::vector<Value> elements;
    for (const sql::Expr& operand : expr.operands) elements.push_back(exactly(operand));
    return Value::scalar(result.type, pack(out_, elements)).as(expr.type.nullable);
  }
  for (const sql::Expr& operand : expr.operands) {
    const Value member = lower(operand);
    result.leaves.insert(result.leaves.end(), member.leaves.begin(), member.leaves.end());
  }
  return result.as(expr.type.nullable);
}

Value Expressions::convert(const Value& from, const Type& type, bool checked) {
  const Type to = type.without_null();
  const Expr present = out_.bind(from.present(), "present");
  if (!type.nullable) {
    out_.fail_if(loop::negation(present), Code::constraint,
                 "a value is null where one is needed; supply one with `??`");
  }
  Value result{to, from.without_null().leaves};
  const bool may_not_fit = to.kind == TypeKind::inline_string &&
                           (from.type.kind != TypeKind::inline_string || from.type.length > to.length);
  if (to.is_list()) {
    result.leaves = {convert_to_list(from, to, checked)};
  } else if (may_not_fit) {
    const Expr text = result.leaves[0] = out_.bind(from.bare(), "text");
    const Expr size = loop::is_constant(text) ? loop::int64(std::ssize(text->text)) : byte_count(text);
    out_.fail_to_fit(loop::both(present, compare(Op::greater, size, loop::int64(to.length))),
                     concat("a text of {} bytes is longer than the ", to.length, " bytes of its `string(",
                            to.length, ")`; shorten it or widen the type"),
                     {size});
  } else if (!to.is_composite() && from.bare()->kind != Kind::text) {
    result.leaves[0] = Numbers(out_, to, checked, present).convert(from.bare(), from.type);
  }
  return result.as(type.nullable, present);
}

Value Expressions::read(const Reference& reference) {
  const Scope& scope = out_.scope();
  if (const auto known = scope.values.find(reference); known != scope.values.end()) return known->second;
  const Type type = type_of(reference);
  switch (reference.kind) {
    case What::variable: return read_variable(reference.owner);
    case What::found: return Value::scalar(type, loop::boolean(true));
    case What::frame: return Value::scalar(type, loop::leaf(Op::frame, loop::kind_of(type), reference.owner));
    default: break;
  }
  if (const std::optional<Place> place = column_place(reference)) return load(*place);
  const auto row = scope.rows.find(reference.owner);
  if (row == scope.rows.end()) return out_.zero(type);
  const Kind kind = loop::kind_of(type);
  const bool is_id = reference.kind == What::column && reference.column != planner::kRowPosition;
  const Expr identity = loop::convert(loop::leaf(reference.kind == What::handle ? Op::row_handle : Op::row_id,
                                                 is_id ? Kind::int32 : kind, row->second),
                                      kind);
  return Value::scalar(type, loop::select(found(reference.owner), identity, loop::zero(kind)));
}

Value Expressions::read_variable(sql::VariableId variable) {
  const Reference reference = Reference::variable(variable);
  if (!out_.scope().values.contains(reference)) {
    // With no definition it belongs to a `left join` that missed.
    const sql::Expr* definition = definitions_.find(variable);
    define(variable, definition != nullptr ? value(*definition) : out_.zero(type_of(reference)));
  }
  return out_.scope().values.at(reference);
}

Type Expressions::type_of(const Reference& reference) const {
  switch (reference.kind) {
    case What::column:
      if (reference.column == planner::kRowPosition) return {.kind = TypeKind::int64};
      return table_of(reference.owner).columns[reference.column].type;
    case What::handle: return {.kind = TypeKind::handle, .target = table_of(reference.owner).domain};
    case What::found: return kBool;
    case What::variable: return symbols_.variables[reference.owner].type;
    case What::singleton: return out_.catalog().tables[reference.owner].columns[reference.column].type;
    case What::frame: break;
  }
  const auto value = static_cast<sql::FrameValue>(reference.owner);
  const bool is_count = value == sql::FrameValue::frame || value == sql::FrameValue::fixed_tick;
  return {.kind = is_count ? TypeKind::int64 : TypeKind::float32};
}

std::string Expressions::name_of(const Reference& reference) const {
  switch (reference.kind) {
    case What::column:
      if (reference.column == planner::kRowPosition) return "position";
      return table_of(reference.owner).columns[reference.column].name;
    case What::handle: return symbols_.aliases[reference.owner].name + "_handle";
    case What::found: return symbols_.aliases[reference.owner].name + "_found";
    case What::variable: return symbols_.variables[reference.owner].name;
    case What::singleton: return out_.catalog().tables[reference.owner].columns[reference.column].name;
    case What::frame: break;
  }
  return "time";
}

void Expressions::define(sql::VariableId variable, const Value& value) {
  const sql::Variable& declared = symbols_.variables[variable];
  Value bound = out_.bind(value.as(declared.type.nullable), declared.name);
  out_.scope().values.insert_or_assign(Reference::variable(variable), std::move(bound));
}

void Expressions::take_arguments(const std::vector<Reference>& references) {
  if (references.empty()) return;
  const loop::RowId row = out_.new_row({.name = "arguments", .of = loop::Row::Of::arguments});
  std::vector<loop::Column> columns;
  for (const Reference& reference : references) {
    const loop::Cell cell{.column = static_cast<std::uint32_t>(columns.size()), .type = type_of(reference)};
    columns.push_back({name_of(reference), cell.type});
    Value argument = out_.bind(load({row, cell, loop::boolean(true)}), columns.back().name);
    out_.scope().values.insert_or_assign(reference, std::move(argument));
  }
  out_.program().arguments = loop::Record::of(out_.catalog(), std::move(columns));
}

Expr Expressions::found(sql::AliasId alias) const {
  const auto known = out_.scope().values.find(Reference::found(alias));
  return known == out_.scope().values.end() ? loop::boolean(true) : known->second.bare();
}

void Expressions::set_found(sql::AliasId alias, Expr found) {
  out_.scope().values.insert_or_assign(Reference::found(alias), Value::scalar(kBool, std::move(found)));
}

const TableInfo& Expressions::table_of(sql::AliasId alias) const {
  return out_.catalog().tables[symbols_.aliases[alias].table];
}

loop::RowId Expressions::open_row(sql::AliasId alias) {
  const sql::Alias& info = symbols_.aliases[alias];
  const loop::RowId row =
      out_.new_row({info.name, loop::Row::Of::table, info.table, info.including_disabled});
  if (table_of(alias).residency == Residency::disk) out_.expect_passing_rows();
  std::erase_if(out_.scope().values,
                [&](const auto& known) { return known.first.is_of_alias() && known.first.owner == alias; });
  return out_.scope().rows[alias] = row;
}

Expr Expressions::size_of(sql::AliasId alias) {
  const sql::Alias& info = symbols_.aliases[alias];
  return loop::leaf(Op::table_size, Kind::int64,
                    out_.new_row({"counted", loop::Row::Of::table, info.table, info.including_disabled}));
}

void Expressions::set_shadow(TableIndex table, ColumnIndex column, loop::BufferId buffer) {
  shadows_[{table, column}] = buffer;
}

std::optional<Expressions::Place> Expressions::column_place(const Reference& reference) {
  const bool is_column = reference.kind == What::column || reference.kind == What::singleton;
  if (!is_column || out_.scope().values.contains(reference)) return std::nullopt;
  Place place{.cell = {.column = reference.column, .type = type_of(reference)},
              .row_found = loop::boolean(true),
              .present = loop::boolean(true)};
  if (reference.kind == What::singleton) {
    const auto [row, is_new] = singleton_rows_.try_emplace(reference.owner);
    if (is_new)
      row->second =
          out_.new_row({.name = out_.catalog().tables[reference.owner].name, .source = reference.owner});
    place.row = row->second;
    return place;
  }
  const TableInfo& table = table_of(reference.owner);
  const auto row = out_.scope().rows.find(reference.owner);
  const bool is_stored = reference.column != planner::kRowPosition &&
                         (table.kind != TableKind::ephemeral || reference.column != table.id_column);
  if (row == out_.scope().rows.end() || !is_stored) return std::nullopt;
  place.row = row->second;
  place.row_found = found(reference.owner);
  const auto shadow = shadows_.find({symbols_.aliases[reference.owner].table, reference.column});
  if (reference.old && shadow != shadows_.end()) {
    const Expr id = loop::select(place.row_found, loop::leaf(Op::row_id, Kind::int32, place.row),
                                 loop::zero(Kind::int32));
    place.row = out_.new_row({"old_" + name_of(reference), loop::Row::Of::shadow, shadow->second});
    out_.add(loop::Find{place.row, loop::Find::By::id, id});
  }
  return place;
}

std::optional<Expressions::Place> Expressions::place_of(const sql::Expr& expr, bool is_stored) {
  if (const std::optional<Reference> reference = planner::reference_of(expr)) return column_place(*reference);
  if (&planner::root_of(expr) == &expr || (expr.operands[0].type.is_list() && !is_stored))
    return std::nullopt;
  std::optional<Place> place = place_of(expr.operands[0], is_stored);
  if (!place) return std::nullopt;
  loop::Cell& cell = place->cell;
  const Type whole = cell.type;
  if (whole.is_list()) {
    place->list = {cell, out_.bind(load(*place).bare(), "list")};
    const Expr position =
        list_position(expr, Value::scalar(whole, place->list->value).as(true, place->row_found));
    cell = {cell.column, *whole.element, 0, "[]", out_.bind(Lists(out_, whole).bytes(position), "offset")};
    return place;
  }
  if (whole.nullable) place->present = out_.bind(loop::both(place->present, load(*place).present()));
  if (const auto* field = std::get_if<sql::FieldRead>(&expr.node)) {
    const StructInfo& structure = out_.catalog().structs[whole.target];
    cell.type = structure.fields[field->field].type;
    cell.offset += detail::lay_out_struct(out_.catalog(), structure).offsets[field->field];
    cell.path += "." + structure.fields[field->field].name;
    return place;
  }
  cell.type = *whole.element;
  const std::uint32_t stride = detail::extent_of(out_.catalog(), cell.type).size;
  const Expr index = element_index(expr, loop::both(place->row_found, place->present));
  const std::uint64_t fixed_index = loop::is_constant(index) ? index->number : 0;
  cell.offset += static_cast<std::uint32_t>(fixed_index) * stride;
  cell.path += concat("[", fixed_index, "]");
  if (!loop::is_constant(index)) {
    const Expr bytes = loop::apply(Op::multiply, {index, loop::int64(stride)});
    cell.extra = out_.bind(cell.extra ? loop::apply(Op::add, {cell.extra, bytes}) : bytes, "offset");
  }
  return place;
}

Value Expressions::load(const Place& place) {
  Value result = out_.zero(place.cell.type);
  const std::vector<detail::Leaf> leaves = out_.leaves(place.cell.type);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Expr stored = loop::load(place.row, cell_within(place.cell, leaves[i]));
    result.leaves[i] = loop::select(place.row_found, stored, result.leaves[i]);
  }
  return result;
}

std::vector<loop::Field> Expressions::fields_at(const Place& place, const Value& value) {
  const std::vector<detail::Leaf> leaves = out_.leaves(place.cell.type);
  const std::vector<Expr> values = out_.canonical(value.as(place.cell.type.nullable));
  std::vector<loop::Field> fields;
  for (std::size_t i = 0; i < leaves.size(); ++i)
    fields.push_back({cell_within(place.cell, leaves[i]), values[i]});
  return fields;
}

}  // namespace tidepool::lower
