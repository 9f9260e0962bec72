// The statement builder, and the plumbing of values.
#include "src/compiler/lower/values/builder.h"

#include <cassert>
#include <span>
#include <utility>

#include "src/compiler/lower/values/lists.h"
#include "tidepool/detail/concat.h"

namespace tidepool::lower {
namespace {

constexpr std::size_t kMostStatements = 200'000;
constexpr std::size_t kMostNesting = 1000;

Expr reduce_span(std::span<const Expr> parts, Expr (*join)(Expr, Expr)) {
  if (parts.size() == 1) return parts[0];
  const std::size_t half = (parts.size() + 1) / 2;
  return join(reduce_span(parts.first(half), join), reduce_span(parts.subspan(half), join));
}

}  // namespace

Value Value::without_null() const {
  return {type.without_null(), {leaves.begin() + (type.nullable ? 1 : 0), leaves.end()}};
}

Value Value::as(bool nullable, const Expr& presence) const {
  Value result = without_null();
  if (nullable) {
    result.type.nullable = true;
    result.leaves.insert(result.leaves.begin(), loop::both(presence, present()));
  }
  return result;
}

Subject::Subject(const TableInfo& table, ColumnIndex column, const Expr& row)
    : text(detail::concat(table.name, ".", table.columns[column].name, row ? " of row {}" : "")) {
  if (row) values.push_back(loop::convert(row, Kind::int64));
}

Builder::Builder(const Catalog& catalog, const sql::Routine& routine, loop::Program::Role role)
    : catalog_(catalog),
      sources_(routine.sources.get()),
      span_(routine.span),
      program_{.name = routine.name, .role = role} {
  if (sources_ == nullptr) return;
  program_.location = location();
  program_.comment = sources_->comment_above(routine.span);
  program_.sources = routine.sources;
}

loop::SourceLocation Builder::location() const {
  if (sources_ == nullptr || sources_->text_of(span_).empty()) return {};
  const sql::Location found = sources_->locate(span_);
  return {sources_->name(span_.file), found.line, found.column};
}

Result<loop::Program> Builder::finish() {
  assert(block_ == &program_.body);
  if (too_large_ || size_ > kMostStatements) {
    return Status(Code::compile,
                  detail::concat("`", program_.name, "` expands past the limit of ", kMostStatements,
                                 " steps or ", kMostNesting, " nested blocks"));
  }
  return std::move(program_);
}

loop::Block Builder::capture(const Body& body) {
  loop::Block statements;
  too_large_ |= size_ > kMostStatements || depth_ > kMostNesting;
  if (too_large_) return statements;
  Scope outer_scope = scope_;
  loop::Block* outer_block = std::exchange(block_, &statements);
  const sql::Span outer_span = span_;
  ++depth_;
  body();
  span_ = outer_span;
  --depth_;
  block_ = outer_block;
  scope_ = std::move(outer_scope);
  return statements;
}

void Builder::splice(loop::Block statements) {
  block_->insert(block_->end(), std::make_move_iterator(statements.begin()),
                 std::make_move_iterator(statements.end()));
}

void Builder::when(const Expr& condition, const Body& then, const Body& otherwise) {
  assert(condition->kind == Kind::boolean);
  loop::Block first = capture(then);
  loop::Block second = otherwise ? capture(otherwise) : loop::Block();
  if (loop::is_constant(condition))
    return splice(loop::is_true(condition) ? std::move(first) : std::move(second));
  add(loop::If{condition, std::move(first), std::move(second)});
}

void Builder::fail_if(const Expr& condition, Code code, std::string message, std::string name) {
  if (!loop::is_false(condition)) {
    add(loop::If{condition, {{loop::Fail{code, std::move(message), std::move(name)}, location()}}});
  }
}

void Builder::fail_with(const Expr& condition, Code code, std::string message, std::vector<Expr> values) {
  if (loop::is_false(condition)) return;
  add(loop::If{
      condition,
      {{loop::Fail{.code = code, .message = std::move(message), .values = std::move(values)}, location()}}});
}

void Builder::storing_to(Subject place, const Body& body) {
  stored_to_ = std::move(place);
  body();
  stored_to_.reset();
}

void Builder::fail_to_fit(const Expr& condition, const std::string& problem, std::vector<Expr> values) {
  if (stored_to_) values.insert(values.end(), stored_to_->values.begin(), stored_to_->values.end());
  fail_with(condition, Code::overflow,
            stored_to_ ? detail::concat(problem, " (for ", stored_to_->text, ")") : problem,
            std::move(values));
}

void Builder::repeat(loop::Loop::Source source, const Body& body, bool drives) {
  add(loop::Loop{std::move(source), capture(body), drives});
}

void Builder::section(const std::function<void(loop::LabelId)>& body) {
  const loop::LabelId label = program_.labels++;
  add(loop::Section{label, capture([&] { body(label); })});
}

loop::VariableId Builder::new_variable(std::string name, Kind kind, bool is_mutable) {
  program_.variables.push_back({std::move(name), kind, is_mutable});
  return static_cast<loop::VariableId>(program_.variables.size() - 1);
}

Expr Builder::read(loop::VariableId variable) const {
  return loop::leaf(Op::variable, program_.variables[variable].kind, variable);
}

Expr Builder::mutable_variable(std::string name, Expr initial) {
  const loop::VariableId variable = new_variable(std::move(name), initial->kind, true);
  add(loop::Declare{variable, std::move(initial)});
  return read(variable);
}

void Builder::assign(const Expr& variable, Expr value) {
  assert(variable->op == Op::variable && variable->kind == value->kind);
  add(loop::Assign{static_cast<loop::VariableId>(variable->number), std::move(value)});
}

Expr Builder::bind(Expr value, std::string name) {
  const bool is_fixed = value->op == Op::variable && !program_.variables[value->number].is_mutable;
  if (is_fixed || value->op == Op::constant || value->op == Op::frame || value->op == Op::found) return value;
  const loop::VariableId variable = new_variable(std::move(name), value->kind);
  if (value->op == Op::load && value->kind == Kind::text) loaded_texts_[variable] = value;
  add(loop::Declare{variable, std::move(value)});
  return read(variable);
}

Value Builder::bind(const Value& value, const std::string& name) {
  const std::vector<detail::Leaf> parts = leaves(value.type);
  Value result{value.type};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    result.leaves.push_back(
        bind(protects_text_ ? lasting(value.leaves[i]) : value.leaves[i], name + parts[i].path));
  }
  return result;
}

Expr Builder::add_text(loop::MakeText made) {
  program_.makes_text = true;
  const loop::VariableId variable = made.variable = new_variable("text", Kind::text);
  made_texts_.insert(variable);
  add(std::move(made));
  return read(variable);
}

Expr Builder::make_text(loop::MakeText::Function function, Expr first, Expr second) {
  return add_text({.function = function, .first = std::move(first), .second = std::move(second)});
}

Expr Builder::make_text(loop::MakeText::Function function, Expr first, std::uint32_t size,
                        std::vector<loop::Field> fields) {
  std::erase_if(fields, [](const loop::Field& field) { return loop::is_zero(field.value); });
  return add_text(
      {.function = function, .first = std::move(first), .size = size, .fields = std::move(fields)});
}

// The workspace has the same limit, but cannot say what the value was for.
Expr Builder::concatenate(const Expr& first, const Expr& second) {
  if (!stored_to_) return make_text(loop::MakeText::Function::concatenate, first, second);
  const Expr head = bind(first, "head");
  const Expr tail = bind(second, "tail");
  const Expr size = bind(loop::apply(Op::add, {byte_count(head), byte_count(tail)}), "size");
  fail_to_fit(compare(Op::greater, size, loop::int64(detail::kMostValueBytes)),
              "a text or list of {} bytes is past the limit of 64 MiB in one value", {size});
  return make_text(loop::MakeText::Function::concatenate, head, tail);
}

Expr Builder::lasting(Expr value) {
  const bool lasts =
      loop::is_constant(value) ||
      (value->op == Op::variable && made_texts_.contains(static_cast<loop::VariableId>(value->number)));
  if (!copies_text_ || value->kind != Kind::text || lasts) return value;
  return make_text(loop::MakeText::Function::concatenate, std::move(value));
}

loop::RowId Builder::new_row(loop::Row row) {
  program_.rows.push_back(std::move(row));
  return static_cast<loop::RowId>(program_.rows.size() - 1);
}

Value Builder::zero(const Type& type) const {
  Value value{type};
  for (const detail::Leaf& leaf : leaves(type)) {
    const bool is_guid = leaf.type.kind == TypeKind::guid;
    value.leaves.push_back(is_guid ? loop::text(std::string(16, '\0'))
                                   : loop::zero(loop::kind_of(leaf.type)));
  }
  return value;
}

std::vector<Expr> Builder::canonical(const Value& value) {
  const std::vector<detail::Leaf> parts = leaves(value.type);
  const Value zeros = zero(value.type);
  std::vector<Expr> result = value.leaves;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].guards == 0) continue;
    result[i] = bind(result[i], "present");
    for (std::size_t j = i + 1; j <= i + parts[i].guards; ++j) {
      result[j] = loop::select(result[i], result[j], zeros.leaves[j]);
    }
  }
  return result;
}

std::vector<Expr> Builder::key_of(const Value& value) {
  std::vector<Expr> parts = canonical(value);
  if (value.type.is_list()) parts.back() = Lists(*this, value.type).key(parts.back());
  for (Expr& part : parts) {
    if (loop::is_float(part->kind)) {
      part = loop::apply(Op::order_key, part->kind == Kind::float32 ? Kind::uint32 : Kind::uint64, {part});
    }
    part = bind(part, "key");
  }
  return parts;
}

// The bytes past its end are zero, except in the host's own memory.
std::vector<Expr> Builder::words_of(const Expr& text, std::size_t bytes) const {
  constexpr std::size_t kMostBytes = 32;
  const auto loaded = text->op == Op::variable ? loaded_texts_.find(text->number) : loaded_texts_.end();
  const loop::Node& load = loaded != loaded_texts_.end() ? *loaded->second : *text;
  if (load.op != Op::load || load.cell.type.kind != TypeKind::inline_string || load.cell.offset != 0 ||
      load.cell.extra || protects_text_ || program_.role == loop::Program::Role::merge)
    return {};
  const auto row = static_cast<loop::RowId>(load.number);
  if (program_.rows[row].of != loop::Row::Of::table) return {};
  const TableInfo& table = catalog_.tables[program_.rows[row].source];
  const std::uint32_t size = sizeof(std::uint16_t) + load.cell.type.length;
  const std::size_t wanted = sizeof(std::uint16_t) + std::min<std::size_t>(bytes, load.cell.type.length);
  if (wanted > kMostBytes || table.residency == Residency::disk || table.layout == Layout::external)
    return {};
  std::vector<Expr> words;
  for (std::uint32_t offset = 0; offset < wanted;) {
    const std::uint32_t room = size - offset;
    const Kind kind = room >= 8   ? Kind::uint64
                      : room >= 4 ? Kind::uint32
                      : room >= 2 ? Kind::uint16
                                  : Kind::uint8;
    words.push_back(loop::load(row, {load.cell.column, loop::type_of(kind), offset,
                                     detail::concat(load.cell.path, ".word", words.size())}));
    offset += loop::size_of(kind);
  }
  return words;
}

void Builder::add_fields(std::uint32_t column, const Value& value, std::vector<loop::Field>& fields) {
  const std::vector<detail::Leaf> parts = leaves(value.type);
  const std::vector<Expr> values = canonical(value);
  for (std::size_t i = 0; i < parts.size(); ++i) fields.push_back({cell_of(column, parts[i]), values[i]});
}

loop::Cell cell_of(std::uint32_t column, const detail::Leaf& leaf) {
  return {.column = column, .type = leaf.type, .offset = leaf.offset, .path = leaf.path};
}

Expr reduce(const std::vector<Expr>& parts, Expr (*join)(Expr, Expr), Expr none) {
  return parts.empty() ? std::move(none) : reduce_span(parts, join);
}

}  // namespace tidepool::lower
