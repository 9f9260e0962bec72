// The lists of operations behind each question.
#include "src/compiler/ir/op_traits.h"

#include <algorithm>
#include <initializer_list>

namespace tidepool::loop {
namespace {

bool is_among(Op op, std::initializer_list<Op> ops) {
  return std::find(ops.begin(), ops.end(), op) != ops.end();
}

}  // namespace

std::size_t operand_count(Op op) {
  if (op == Op::select) return 3;
  if (is_lazy(op)) return 2;
#define TIDEPOOL_LOOP_COUNT(name, operands, kinds) \
  if (op == Op::name) return operands;
  TIDEPOOL_LOOP_FUNCTIONS(TIDEPOOL_LOOP_COUNT)
#undef TIDEPOOL_LOOP_COUNT
  return is_among(op, {Op::changed, Op::added, Op::convert, Op::is_member, Op::logical_not}) ? 1 : 0;
}

OperandKinds operand_kinds(Op op) {
#define TIDEPOOL_LOOP_KINDS(name, operands, kinds) \
  if (op == Op::name) return OperandKinds::kinds;
  TIDEPOOL_LOOP_FUNCTIONS(TIDEPOOL_LOOP_KINDS)
#undef TIDEPOOL_LOOP_KINDS
  return OperandKinds::Fixed;
}

bool is_lazy(Op op) { return is_among(op, {Op::select, Op::logical_and, Op::logical_or}); }

bool is_cheap(Op op) {
  return is_lazy(op) || is_among(op, {Op::constant, Op::variable, Op::load, Op::convert, Op::is_member,
                                      Op::logical_not, Op::add, Op::subtract, Op::multiply});
}

bool is_costly(Op op) {
#define TIDEPOOL_LOOP_OP(name, operands, kinds) Op::name,
  return is_among(op, {TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_LOOP_OP)});
#undef TIDEPOOL_LOOP_OP
}

bool has_vector_form(const Node& node) {
  switch (node.op) {
    case Op::multiply: return is_float(node.kind) || size_of(node.kind) == 4 || node.kind == Kind::int16;
    case Op::divide: return is_float(node.kind) || node.kind == Kind::int32;
    case Op::remainder: return node.kind == Kind::int32;
    default:
      return is_lazy(node.op) || is_costly(node.op) || opposite_ordering(node.op) ||
             is_among(node.op, {Op::logical_not, Op::add,       Op::subtract, Op::negate,     Op::bit_and,
                                Op::bit_or,      Op::bit_xor,   Op::bit_not,  Op::shift_left, Op::shift_right,
                                Op::equal,       Op::not_equal, Op::lesser,   Op::greater_of, Op::absolute,
                                Op::floor,       Op::ceil,      Op::round,    Op::sqrt,       Op::next_random,
                                Op::random_float});
  }
}

std::optional<Op> opposite_ordering(Op op) {
  switch (op) {
    case Op::less: return Op::greater_equal;
    case Op::less_equal: return Op::greater;
    case Op::greater: return Op::less_equal;
    case Op::greater_equal: return Op::less;
    default: return std::nullopt;
  }
}

}  // namespace tidepool::loop
