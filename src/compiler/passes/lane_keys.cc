// Expands a scan's variables, and matches keys against the scanned id.
#include "src/compiler/passes/lane_keys.h"

#include <algorithm>

namespace tidepool::loop {
namespace {

// An expansion repeats each variable's value, so a chain of them could double with every link.
constexpr std::size_t kMostExpandedNodes = 200;

bool is_missing_id(const Expr& id) { return is_constant(id) && static_cast<std::int64_t>(id->number) <= 0; }

// The parts of an int32 that read the id, each with the number that it is multiplied by.
class Terms {
 public:
  void add(const Expr& expr, std::uint32_t times) {
    if (!reads_id(expr)) return;
    const std::vector<Expr>& parts = expr->operands;
    const auto is_number = [&](std::size_t side) {
      return is_constant(parts[side]) && parts[side]->number != 0;
    };
    const auto times_side = [&](std::size_t side) {
      return times * static_cast<std::uint32_t>(parts[side]->number);
    };
    if (expr->op == Op::add || expr->op == Op::subtract) {
      add(parts[0], times);
      add(parts[1], expr->op == Op::add ? times : 0 - times);
    } else if (expr->op == Op::multiply && (is_number(0) || is_number(1))) {
      add(parts[is_number(0) ? 1 : 0], times_side(is_number(0) ? 0 : 1));
    } else if (expr->op == Op::remainder && is_number(1)) {
      add(parts[0], times);
      add(apply(Op::divide, parts), 0 - times_side(1));
    } else {
      auto known = std::ranges::find_if(terms_, [&](const Term& term) { return is_same(term.part, expr); });
      if (known == terms_.end()) known = terms_.insert(known, {expr});
      if ((known->times += times) == 0) terms_.erase(known);
    }
  }

  bool is_just_id() const {
    return terms_.size() == 1 && terms_[0].part->op == Op::row_id && terms_[0].times == 1;
  }

 private:
  struct Term {
    Expr part;
    std::uint32_t times = 0;
  };

  std::vector<Term> terms_;
};

}  // namespace

IdFunctions::IdFunctions(const Catalog& catalog, const Program& program, const Loop& scan,
                         const Summary& turn)
    : catalog_(catalog),
      program_(program),
      turn_(turn),
      id_(leaf(Op::row_id, Kind::int32, rows_of(scan)[0])) {
  for_each_statement(scan.body, [&](const Statement& statement) {
    const std::optional<VariableId> variable = declared_variable(statement);
    const auto* declare = std::get_if<Declare>(&statement.node);
    if (variable)
      values_[*variable] =
          declare != nullptr && !program.variables[*variable].is_mutable ? expand(declare->value) : nullptr;
  });
}

bool IdFunctions::is_the_same_for_all(const Node& node) const {
  const auto number = static_cast<std::uint32_t>(node.number);
  switch (node.op) {
    case Op::variable: return !values_.contains(number) && !turn_.carried.contains(number);
    case Op::load: {
      const Row& row = program_.rows[number];
      return !node.cell.extra &&
             (row.of == Row::Of::arguments ||
              (row.of == Row::Of::table && catalog_.tables[row.source].kind == TableKind::singleton &&
               !turn_.stored.contains({row.source, node.cell.column})));
    }
    case Op::found:
    case Op::row_id:
    case Op::row_handle:
    case Op::clock:
    case Op::changed:
    case Op::added:
    case Op::is_member: return false;
    default: return true;
  }
}

Expr IdFunctions::expand(const Expr& expr) const {
  bool differs = false;
  const Expr expanded = replaced(expr, [&](const Node& node) -> Expr {
    const auto number = static_cast<std::uint32_t>(node.number);
    if (node.op == Op::row_id && turn_.own_rows.contains(number)) return id_;
    const auto known = node.op == Op::variable ? values_.find(number) : values_.end();
    if (known != values_.end() && known->second) return known->second;
    differs |= node.kind == Kind::text || !is_the_same_for_all(node);
    return nullptr;
  });
  std::size_t nodes = 0;
  if (!differs) for_each_node(expanded, [&](const Node& /*node*/) { ++nodes; });
  return differs || nodes > kMostExpandedNodes ? nullptr : expanded;
}

bool reads_id(const Expr& expr) {
  bool reads = false;
  for_each_node(expr, [&](const Node& node) { reads |= node.op == Op::row_id; });
  return reads;
}

bool is_shifted_id(const Expr& expr) {
  Terms terms;
  terms.add(expr, 1);
  return terms.is_just_id();
}

bool may_follow_id(const Expr& expr) {
  const bool scales = expr->op == Op::divide || expr->op == Op::multiply || expr->op == Op::shift_left ||
                      expr->op == Op::shift_right;
  return expr->op == Op::row_id || (!scales && std::ranges::any_of(expr->operands, may_follow_id));
}

Expr at_sample(Program& program, Vectors& vectors, const Expr& expr, int offset) {
  if (!vectors.sample) vectors.sample = add_variable(program, "sample", Kind::int32);
  const Expr sample = leaf(Op::variable, Kind::int32, *vectors.sample);
  const Expr id = offset == 0 ? sample : apply(Op::add, {sample, integer(Kind::int32, offset)});
  return replaced(expr, [&](const Node& node) { return node.op == Op::row_id ? id : nullptr; });
}

Expr marker_key(const LaneLookup& lookup, Kind kind) {
  return select(lookup.is_wanted, lookup.key ? convert(lookup.key, kind) : integer(kind, 1), zero(kind));
}

GuardedKey split_key(const Expr& key) {
  if (key->op != Op::select || is_missing_id(key->operands[1]) == is_missing_id(key->operands[2]))
    return {boolean(true), key};
  const bool takes_first = is_missing_id(key->operands[2]);
  const GuardedKey rest = split_key(key->operands[takes_first ? 1 : 2]);
  return {both(takes_first ? key->operands[0] : negation(key->operands[0]), rest.is_wanted), rest.id};
}

}  // namespace tidepool::loop
