// The instructions that read values and cells, and the order in which an expression needs them.
#include "src/compiler/interpret/expressions.h"

#include <bit>

#include "src/compiler/interpret/functions.h"
#include "src/compiler/interpret/signatures.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/codecs.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::interpret {

using detail::RowRef;
using loop::Expr;
using loop::Kind;
using loop::Op;

namespace {

template <class T, CellPlace::Form kForm>
struct CellAccess {
  static void load(Running at) { at.give(detail::load<T>(at.self.cell.in(at.operand<RowRef>(0), kForm))); }
  static void store(Running at) {
    detail::store(at.self.cell.in(at.operand<RowRef>(0), kForm), at.operand<T>(1));
  }
};

// Calls `use` with the CellAccess for a plain cell.
template <class Use>
Instruction::Handler with_access(const loop::Cell& cell, CellPlace::Form form, Use use) {
  return with_size(loop::size_of(loop::kind_of(cell.type)), [&]<class T>(T) -> Instruction::Handler {
    if (form == CellPlace::Form::record) return use(CellAccess<T, CellPlace::Form::record>());
    if (form == CellPlace::Form::block) return use(CellAccess<T, CellPlace::Form::block>());
    return use(CellAccess<T, CellPlace::Form::columns>());
  });
}

void take_address(Running at) {
  at.give(RowRef{at.self.cell.in(at.operand<RowRef>(0)) + at.operand<std::int64_t>(1)});
}
void point_at_slot(Running at) { at.give(RowRef{at.place_of(0)}); }

void read_inline_text(Running at) { at.give(detail::load_inline_text(at.operand<RowRef>(0).block)); }
void write_inline_text(Running at) {
  detail::store_inline_text(at.operand<RowRef>(0).block, at.self.number, at.operand<std::string_view>(1));
}
void read_guid(Running at) { at.give(detail::Codec<detail::GuidText>::read(at.operand<RowRef>(0).block)); }
void write_guid(Running at) {
  detail::Codec<detail::GuidText>::write(at.operand<RowRef>(0).block, at.operand<std::string_view>(1));
}

bool is_set(Running at) { return at.operand<bool>(0); }
bool is_found(Running at) { return static_cast<bool>(at.operand<RowRef>(0)); }
template <class T>
bool is_in_set(Running at) {
  return at.buffer<detail::IntegerSet>().has_member(at.operand<T>(0));
}
template <detail::Mark kMark>
bool has_mark(Running at) {
  return at.table().changes().has(kMark, detail::handle_from(at.operand<std::uint64_t>(0)).id);
}
bool has_view_failed(Running at) { return !at.machine.world->saved(at.self.number).status().ok(); }
bool has_parents_first(Running at) { return at.table().has_parents_first(); }

template <auto kTest>
void give_test(Running at) {
  at.give(kTest(at));
}

template <auto kTest>
ScalarForms forms_of_test() {
  return {always<give_test<kTest>>, {jump_when<kTest, false>, jump_when<kTest, true>}};
}

template <class T>
void give_row_id(Running at) {
  at.give(static_cast<T>(at.operand<RowRef>(0).id));
}
void give_row_handle(Running at) {
  at.give(detail::index_key(at.table().handle_of(at.operand<RowRef>(0).id)));
}
void give_saved_size(Running at) { at.give(std::uint64_t{at.machine.world->saved(at.self.number).size()}); }
void give_enabled_size(Running at) { at.give(std::uint64_t{at.table().size()}); }
void give_whole_size(Running at) { at.give(std::uint64_t{at.table().size_including_disabled()}); }

void give_now(Running at) { at.give(at.machine.world->now()); }

template <auto kMember>
void give_frame_value(Running at) {
  at.give(at.machine.run->*kMember);
}

constexpr std::array kFrameValues = {
    always<give_frame_value<&Frame::dt>>, always<give_frame_value<&Frame::fixed_dt>>,
    always<give_frame_value<&Frame::alpha>>, always<give_frame_value<&Frame::frame>>,
    always<give_frame_value<&Frame::fixed_tick>>};

ScalarForms forms_of(const Catalog& catalog, const loop::Program& program, const loop::Node& node) {
  switch (node.op) {
    case Op::found: return forms_of_test<is_found>();
    case Op::view_failed: return forms_of_test<has_view_failed>();
    case Op::parents_first: return forms_of_test<has_parents_first>();
    case Op::changed: return forms_of_test<has_mark<detail::Mark::changed>>();
    case Op::added: return forms_of_test<has_mark<detail::Mark::added>>();
    case Op::is_member:
      return node.operands[0]->kind == Kind::int32 ? forms_of_test<is_in_set<std::int32_t>>()
                                                   : forms_of_test<is_in_set<std::int64_t>>();
    case Op::row_id:
      return {node.kind == Kind::int32 ? always<give_row_id<std::int32_t>>
                                       : always<give_row_id<std::int64_t>>};
    case Op::clock: return {always<give_now>};
    case Op::frame: return {kFrameValues[node.number]};
    case Op::table_size: {
      const loop::Row& row = program.rows[node.number];
      if (catalog.tables[row.source].kind == TableKind::persistent) return {always<give_saved_size>};
      return {row.including_disabled ? always<give_whole_size> : always<give_enabled_size>};
    }
    default: return scalar_forms(node.op, node.operands[0]->kind, node.kind);
  }
}

bool is_connective(Op op) { return op == Op::logical_and || op == Op::logical_or || op == Op::logical_not; }

}  // namespace

ExpressionCompiler::ExpressionCompiler(const Catalog& catalog, const loop::Program& program, Layouts& layouts,
                                       Assembler& out)
    : catalog_(catalog),
      program_(program),
      layouts_(layouts),
      out_(out),
      rows_(out.new_slot(program.rows.size() * sizeof(RowRef))),
      variables_(program.variables.size()) {}

std::optional<Slot> ExpressionCompiler::resident(const loop::Node& node) {
  const auto number = static_cast<std::uint32_t>(node.number);
  if (node.op == Op::variable && !imports_.contains(number)) return variables_[number];
  if (node.op != Op::constant) return std::nullopt;
  switch (node.kind) {
    case Kind::text: return out_.constant(out_.keep<std::string>(node.text));
    case Kind::float32: return out_.constant(std::bit_cast<std::uint32_t>(static_cast<float>(node.real)));
    case Kind::float64: return out_.constant(std::bit_cast<std::uint64_t>(node.real));
    default: return out_.constant(node.number);
  }
}

Slot ExpressionCompiler::value(const Expr& expr) {
  if (const std::optional<Slot> slot = resident(*expr)) return *slot;
  const Slot slot = out_.new_slot(loop::size_of(expr->kind));
  evaluate(expr, slot);
  return slot;
}

Slot ExpressionCompiler::speculate(const Expr& expr) {
  is_speculating_ = true;
  const Slot slot = value(expr);
  is_speculating_ = false;
  return slot;
}

void ExpressionCompiler::evaluate(const Expr& expr, Slot into) {
  if (const std::optional<Slot> slot = resident(*expr))
    return out_.copy(*slot, into, loop::size_of(expr->kind));
  if (expr->op == Op::select || is_connective(expr->op)) return choose(expr, into);
  if (expr->op == Op::load || expr->op == Op::row_handle) return read_row(expr, into);
  Instruction instruction = expr->op == Op::variable
                                ? imports_.at(static_cast<loop::VariableId>(expr->number))
                                : with_operands(forms_of(catalog_, program_, *expr).compute, *expr);
  instruction.result = into;
  out_.add(instruction);
}

// Each way writes `into` last, so that may be a variable which the expression reads.
void ExpressionCompiler::choose(const Expr& expr, Slot into) {
  const bool selects = expr->op == Op::select;
  const Assembler::Label otherwise = out_.new_label();
  const Assembler::Label end = out_.new_label();
  jump_if(selects ? expr->operands[0] : expr, false, otherwise);
  evaluate(selects ? expr->operands[1] : loop::boolean(true), into);
  out_.jump(end);
  out_.place(otherwise);
  evaluate(selects ? expr->operands[2] : loop::boolean(false), into);
  out_.place(end);
}

void ExpressionCompiler::jump_if(const Expr& condition, bool when, Assembler::Label target) {
  const std::vector<Expr>& parts = condition->operands;
  switch (condition->op) {
    case Op::logical_not: return jump_if(parts[0], !when, target);
    case Op::logical_and:
    case Op::logical_or: {
      const bool decides = condition->op == Op::logical_or;
      const Assembler::Label end = out_.new_label();
      jump_if(parts[0], decides, decides == when ? target : end);
      jump_if(parts[1], when, target);
      return out_.place(end);
    }
    case Op::constant:
    case Op::variable:
    case Op::load:
    case Op::select: return out_.add({forms_of_test<is_set>().jump[when], 0, {value(condition)}}, target);
    default:
      return out_.add(with_operands(forms_of(catalog_, program_, *condition).jump[when], *condition), target);
  }
}

Instruction ExpressionCompiler::with_operands(Instruction::Handler handler, const loop::Node& node) {
  const auto number = static_cast<std::uint32_t>(node.number);
  Instruction instruction{.handler = handler, .number = number};
  for (std::size_t i = 0; i < node.operands.size(); ++i) instruction.operands[i] = value(node.operands[i]);
  if (node.op == Op::found || node.op == Op::row_id || node.op == Op::table_size) {
    instruction.operands[0] = row(number);
    instruction.number = program_.rows[number].source;
  }
  return instruction;
}

void ExpressionCompiler::declare(loop::VariableId variable, const Expr& expr) {
  const bool follows_mutable = expr->op == Op::variable && program_.variables[expr->number].is_mutable;
  if (program_.variables[variable].is_mutable || follows_mutable) return evaluate(expr, declare(variable));
  variables_[variable] = value(expr);
}

Slot ExpressionCompiler::declare(loop::VariableId variable) {
  return variables_[variable] = out_.new_slot(loop::size_of(program_.variables[variable].kind));
}

void ExpressionCompiler::read_row(const Expr& expr, Slot into) {
  const auto id = static_cast<loop::RowId>(expr->number);
  const Assembler::Label end = out_.new_label();
  if (is_speculating_) {
    evaluate(loop::zero(expr->kind), into);
    jump_if(loop::leaf(Op::found, Kind::boolean, id), false, end);
  }
  if (expr->op == Op::load) {
    load(row(id), layouts_.place_of(id, expr->cell), expr->cell, into);
  } else {
    out_.add({always<give_row_handle>, into, {row(id)}, program_.rows[id].source});
  }
  out_.place(end);
}

Slot ExpressionCompiler::address(Slot of, CellPlace place, const Expr& extra) {
  const Slot slot = out_.new_slot<RowRef>();
  out_.add({always<take_address>, slot, {of, value(extra ? extra : loop::int64(0))}, 0, place});
  return slot;
}

void ExpressionCompiler::load(Slot from, CellPlace place, const loop::Cell& cell, Slot into) {
  if (cell.extra || !is_plain(cell.type)) from = address(from, std::exchange(place, {}), cell.extra);
  const Instruction::Handler handler =
      cell.type.kind == TypeKind::inline_string ? always<read_inline_text>
      : cell.type.kind == TypeKind::guid
          ? always<read_guid>
          : with_access(cell, place.form, []<class Access>(Access) { return &always<Access::load>; });
  out_.add({handler, into, {from}, 0, place});
}

void ExpressionCompiler::store(loop::RowId id, const loop::Cell& cell, const Expr& expr) {
  store(row(id), layouts_.place_of(id, cell), cell, expr);
}

void ExpressionCompiler::store(Slot to, CellPlace place, const loop::Cell& cell, const Expr& expr) {
  if (cell.extra || !is_plain(cell.type)) to = address(to, std::exchange(place, {}), cell.extra);
  const Instruction::Handler handler =
      cell.type.kind == TypeKind::inline_string ? always<write_inline_text>
      : cell.type.kind == TypeKind::guid
          ? always<write_guid>
          : with_access(cell, place.form, []<class Access>(Access) { return &always<Access::store>; });
  out_.add({handler, 0, {to, value(expr)}, cell.type.length, place});
}

void ExpressionCompiler::fill(Slot record, const std::vector<std::uint32_t>& offsets,
                              const std::vector<loop::Field>& fields) {
  for (const loop::Field& field : fields) {
    const Slot cell = record + offsets[field.cell.column] + field.cell.offset;
    if (!field.cell.extra && is_plain(field.cell.type)) {
      evaluate(field.value, cell);
      continue;
    }
    const Slot pointer = out_.new_slot<RowRef>();
    out_.add({always<point_at_slot>, pointer, {cell}});
    store(pointer, {}, field.cell, field.value);
  }
}

}  // namespace tidepool::interpret
