// The low bits of a sum, a difference or a product depend only on those of its operands, so such values may
// wrap in their lanes. Only what is compared must fit one whole.
#include "src/compiler/passes/lane_ranges.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "src/compiler/ir/op_traits.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

/// Doubles hold the ends exactly wherever they could fit a lane.
struct ValueRange {
  double low = 0;
  double high = 0;

  static ValueRange of(Kind kind) {
    const double values = std::ldexp(1.0, 8 * static_cast<int>(size_of(kind)));
    return is_signed(kind) ? ValueRange{-values / 2, values / 2 - 1} : ValueRange{0, values - 1};
  }
  static ValueRange spanning(std::initializer_list<double> ends) { return {std::min(ends), std::max(ends)}; }
  bool fits(Kind kind) const { return low >= of(kind).low && high <= of(kind).high; }
};

bool is_comparison(Op op) { return op == Op::equal || op == Op::not_equal || opposite_ordering(op); }

/// An expression in a small lane. An integer's has the low bits of a value in `range`.
struct Fitted {
  Expr lanes;
  ValueRange range = {};
};

class LaneFitter {
 public:
  LaneFitter(const Catalog& catalog, Program& program, const IdFunctions& ids, Vectors vectors, Kind lane)
      : catalog_(catalog), program_(program), ids_(ids), vectors_(std::move(vectors)), lane_(lane) {}

  std::optional<Vectors> fit() && {
    if (!fit(vectors_.body)) return std::nullopt;
    vectors_.lane_bytes = size_of(lane_);
    return std::move(vectors_);
  }

 private:
  // A value that does not fit is left out, since only tests of the id may turn out to read it.
  bool fit(Block& block) {
    Block kept;
    for (Statement& statement : block) {
      const bool fits = match(
          statement.node, [&](Declare& node) { return fit(node); }, [&](Assign& node) { return fit(node); },
          [&](Store& node) { return fit(node); }, [&](Find& node) { return fit(node); },
          [&](If& node) { return fit_in_place(node.condition) && fit(node.then) && fit(node.otherwise); },
          [](auto&) { return false; });
      if (!fits && !std::holds_alternative<Declare>(statement.node)) return false;
      if (fits) kept.push_back(std::move(statement));
    }
    block = std::move(kept);
    return true;
  }

  bool fit_in_place(Expr& expr) { return (expr = fitted(expr).lanes) != nullptr; }

  bool fit(Declare& node) {
    const Variable variable = program_.variables[node.variable];
    if (!variable.is_mutable && is_uniform(node.value)) return true;
    Fitted& value = variables_[node.variable] = fitted(node.value);
    if (!value.lanes) return false;
    node = {add_variable(program_, variable.name, value.lanes->kind, variable.is_mutable), value.lanes};
    value.lanes = leaf(Op::variable, value.lanes->kind, node.variable);
    if (variable.is_mutable) value.range = ValueRange::of(variable.kind);
    return true;
  }

  bool fit(Assign& node) {
    const Expr& variable = variables_[node.variable].lanes;
    if (!variable) return false;
    node.variable = static_cast<VariableId>(variable->number);
    return fit_in_place(node.value);
  }

  bool fit(Store& node) {
    const Kind kind = node.value->kind;
    if (size_of(kind) > size_of(lane_) || !fit_in_place(node.value)) return false;
    node.value = convert(node.value, kind);
    return true;
  }

  bool fit(Find& node) {
    const auto lookup = std::ranges::find(vectors_.lookups, node.row, &LaneLookup::row);
    if (lookup == vectors_.lookups.end()) {
      node.key = zero(node.key->kind);
      return true;
    }
    if (lookup->key || !fit_in_place(lookup->is_wanted)) return false;
    node.key = marker_key(*lookup, node.key->kind);
    return true;
  }

  bool is_uniform(const Expr& expr) const {
    bool is = true;
    for_each_node(expr, [&](const Node& node) {
      const auto number = static_cast<std::uint32_t>(node.number);
      if (node.op == Op::variable) is &= !variables_.contains(number);
      if (!reads_row(node)) return;
      const Row& row = program_.rows[number];
      is &= row.of == Row::Of::arguments ||
            (row.of == Row::Of::table && catalog_.tables[row.source].kind == TableKind::singleton);
    });
    return is;
  }

  Fitted fitted(const Expr& expr) {
    if (expr->kind != Kind::boolean) return is_integer(expr->kind) ? fitted_integer(expr) : Fitted();
    if (is_uniform(expr)) return {expr};
    if (const Expr of_id = ids_.expand(expr)) return {reads_id(of_id) ? word_test(of_id) : of_id};
    if (expr->op == Op::load || expr->op == Op::found) return {expr};
    if (expr->op == Op::variable) return variables_.at(static_cast<VariableId>(expr->number));
    const bool compares = is_comparison(expr->op);
    if (!compares && !is_lazy(expr->op) && expr->op != Op::logical_not) return {};
    std::vector<Expr> operands;
    for (const Expr& operand : expr->operands) {
      const Fitted value =
          fitted(compares && operand->kind == Kind::boolean ? convert(operand, lane_) : operand);
      if (!value.lanes || !value.range.fits(lane_)) return {};
      operands.push_back(value.lanes);
    }
    return {apply(expr->op, Kind::boolean, std::move(operands))};
  }

  Fitted fitted_integer(const Expr& expr) {
    if (is_constant(expr)) {
      const double value = is_signed(expr->kind)
                               ? static_cast<double>(static_cast<std::int64_t>(expr->number))
                               : static_cast<double>(expr->number);
      return {convert(expr, lane_), {value, value}};
    }
    const auto known =
        expr->op == Op::variable ? variables_.find(static_cast<VariableId>(expr->number)) : variables_.end();
    if (known != variables_.end()) return known->second;
    const ValueRange whole = ValueRange::of(expr->kind);
    if (const Fitted value = computed(*expr); value.lanes) {
      if (value.range.fits(expr->kind)) return value;
      // A lane would keep bits that a narrower type loses.
      return size_of(expr->kind) >= size_of(lane_) ? Fitted{value.lanes, whole}
                                                   : wrapped(value.lanes, expr->kind);
    }
    const bool has_lanes =
        is_uniform(expr) || (expr->op == Op::load && size_of(expr->kind) <= size_of(lane_));
    return has_lanes ? Fitted{convert(expr, lane_), whole} : Fitted();
  }

  Fitted wrapped(const Expr& lanes, Kind kind) const {
    if (kind != Kind::uint8) return {};
    return {apply(Op::bit_and, {lanes, integer(lane_, UINT8_MAX)}), ValueRange::of(kind)};
  }

  // Its range is that which it would have if its own type were wide enough.
  Fitted computed(const Node& node) {
    std::vector<Expr> operands;
    std::vector<ValueRange> ranges;
    for (const Expr& operand : node.operands) {
      const Fitted value = fitted(operand);
      if (!value.lanes) return {};
      operands.push_back(value.lanes);
      ranges.push_back(operand->kind == Kind::boolean ? ValueRange{0, 1} : value.range);
    }
    if (operands.empty()) return {};
    if (node.op == Op::convert) return {convert(operands[0], lane_), ranges[0]};
    const std::optional<ValueRange> range = range_of(node, ranges[ranges.size() == 3 ? 1 : 0], ranges.back());
    return range ? Fitted{apply(node.op, lane_, std::move(operands)), *range} : Fitted();
  }

  // Nothing for an operation that small lanes cannot do.
  std::optional<ValueRange> range_of(const Node& node, ValueRange a, ValueRange b) const {
    const bool are_natural = a.low >= 0 && b.low >= 0;
    const bool are_whole = a.fits(lane_) && b.fits(lane_);
    switch (node.op) {
      case Op::select: return ValueRange::spanning({a.low, a.high, b.low, b.high});
      case Op::add: return bounded(node, {a.low + b.low, a.high + b.high}, a, b);
      case Op::subtract: return bounded(node, {a.low - b.high, a.high - b.low}, a, b);
      case Op::negate: return ValueRange{-a.high, -a.low};
      case Op::multiply:
        if (lane_ == Kind::uint8) break;
        return ValueRange::spanning({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      case Op::bit_and:
        return are_natural ? ValueRange{0, std::min(a.high, b.high)} : ValueRange::of(node.kind);
      case Op::bit_or:
      case Op::bit_xor:
        return are_natural && are_whole
                   ? ValueRange{0,
                                static_cast<double>(
                                    std::bit_ceil(static_cast<unsigned>(std::max(a.high, b.high)) + 1) - 1)}
                   : ValueRange::of(node.kind);
      case Op::bit_not: return ValueRange{-a.high - 1, -a.low - 1};
      case Op::lesser:
        if (!are_whole) break;
        return ValueRange{std::min(a.low, b.low), std::min(a.high, b.high)};
      case Op::greater_of:
        if (!are_whole) break;
        return ValueRange{std::max(a.low, b.low), std::max(a.high, b.high)};
      case Op::absolute:
        if (!are_whole) break;
        return ValueRange{0, std::max(-a.low, a.high)};
      default: break;
    }
    return std::nullopt;
  }

  // Two vast ends may have been rounded, and then cancel.
  static ValueRange bounded(const Node& node, ValueRange result, ValueRange a, ValueRange b) {
    constexpr double kMostExact = 0x1p52;
    return std::max({-a.low, a.high, -b.low, b.high}) < kMostExact ? result : ValueRange::of(node.kind);
  }

  // Tests of the id.

  Expr word_test(const Expr& test) {
    const std::vector<Expr>& sides = test->operands;
    if (test->op == Op::logical_not) return negation(word_test(sides[0]));
    if (test->op == Op::logical_and) return both(word_test(sides[0]), word_test(sides[1]));
    if (test->op == Op::logical_or) return either(word_test(sides[0]), word_test(sides[1]));
    if (!reads_id(test)) return test;
    if (!tests_column(*test)) return read({.test = test});
    const auto is_below = [&](std::int64_t more) {
      const Expr bound = more == 0 ? convert(sides[1], Kind::int64)
                                   : apply(Op::add, {convert(sides[1], Kind::int64), int64(more)});
      const Expr first = at_sample(program_, vectors_, sides[0]->operands[0], -int{detail::kWordRows} / 2);
      return read({.test = compare(Op::less, convert(sides[0], Kind::int64), bound),
                   .columns = {first, sides[0]->operands[1], bound}});
    };
    switch (test->op) {
      case Op::less: return is_below(0);
      case Op::less_equal: return is_below(1);
      case Op::greater: return negation(is_below(1));
      case Op::greater_equal: return negation(is_below(0));
      default: break;
    }
    const Expr is_at_most = is_below(1);
    const Expr is_equal = both(is_at_most, negation(is_below(0)));
    return test->op == Op::equal ? is_equal : negation(is_equal);
  }

  static bool tests_column(const Node& test) {
    if (!is_comparison(test.op) || reads_id(test.operands[1])) return false;
    const Node& column = *test.operands[0];
    return column.op == Op::remainder && is_shifted_id(column.operands[0]) && !reads_id(column.operands[1]);
  }

  Expr read(WordTest word) {
    auto known = std::ranges::find_if(vectors_.word_tests,
                                      [&](const WordTest& other) { return is_same(other.test, word.test); });
    if (known == vectors_.word_tests.end()) {
      word.variable = add_variable(program_, "passes", Kind::boolean);
      known = vectors_.word_tests.insert(known, std::move(word));
    }
    return leaf(Op::variable, Kind::boolean, known->variable);
  }

  const Catalog& catalog_;
  Program& program_;
  const IdFunctions& ids_;
  Vectors vectors_;
  Kind lane_;
  /// What stands for each variable of the body that differs between rows. Its `lanes` is null if it does not
  /// fit.
  std::map<VariableId, Fitted> variables_;
};

}  // namespace

void fit_small_lanes(const Catalog& catalog, Program& program, const IdFunctions& ids, Vectors& vectors) {
  if (!vectors.reductions.empty() || !vectors.tails.empty()) return;
  const std::size_t variables = program.variables.size();
  for (const Kind lane : {Kind::uint8, Kind::int16}) {
    if (std::optional<Vectors> small = LaneFitter(catalog, program, ids, vectors, lane).fit()) {
      vectors = *std::move(small);
      return;
    }
    program.variables.resize(variables);
  }
}

}  // namespace tidepool::loop
