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
    if (!is_comparison(expr->op) && !is_lazy(expr->op) && expr->op != Op::logical_not) return {};
    const std::vector<Fitted> operands = fitted_operands(*expr);
    if (operands.empty()) return {};
    if (!is_comparison(expr->op)) return {apply(expr->op, Kind::boolean, lanes_of(operands))};
    const std::optional<double> bias = bias_of(operands[0].range, operands[1].range);
    return bias ? Fitted{compare(expr->op, plus(operands[0].lanes, *bias), plus(operands[1].lanes, *bias))}
                : Fitted();
  }

  // None if one does not fit. Bools that are compared become numbers.
  std::vector<Fitted> fitted_operands(const Node& node) {
    std::vector<Fitted> operands;
    for (const Expr& operand : node.operands) {
      const bool is_bool = operand->kind == Kind::boolean;
      Fitted& value = operands.emplace_back(
          fitted(is_bool && is_comparison(node.op) ? convert(operand, lane_) : operand));
      if (!value.lanes) return {};
      if (is_bool) value.range = {0, 1};
    }
    return operands;
  }

  static std::vector<Expr> lanes_of(const std::vector<Fitted>& values) {
    std::vector<Expr> lanes(values.size());
    std::ranges::transform(values, lanes.begin(), &Fitted::lanes);
    return lanes;
  }

  // What to add to two values so that lanes hold both whole, as an sbyte needs in lanes that have no sign.
  std::optional<double> bias_of(ValueRange a, ValueRange b) const {
    const ValueRange all = ValueRange::spanning({a.low, a.high, b.low, b.high});
    if (all.fits(lane_)) return 0;
    const double bias = ValueRange::of(lane_).low - all.low;
    return all.fits(Kind::int32) && all.high + bias <= ValueRange::of(lane_).high ? std::optional(bias)
                                                                                  : std::nullopt;
  }

  Expr number(double value) const { return integer(lane_, static_cast<std::int64_t>(value)); }
  Expr plus(const Expr& lanes, double more) const {
    return more == 0 ? lanes : apply(Op::add, {lanes, number(more)});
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
    const ValueRange range = ValueRange::of(kind);
    return {plus(apply(Op::bit_and, {plus(lanes, -range.low), number(UINT8_MAX)}), range.low), range};
  }

  // Its range is that which it would have if its own type were wide enough.
  Fitted computed(const Node& node) {
    const std::vector<Fitted> operands = fitted_operands(node);
    if (operands.empty()) return {};
    const Fitted& first = operands[node.op == Op::select ? 1 : 0];
    const ValueRange a = first.range;
    const ValueRange b = operands.back().range;
    const auto in = [&](ValueRange range) {
      return Fitted{apply(node.op, lane_, lanes_of(operands)), range};
    };
    const bool are_natural = a.low >= 0 && b.low >= 0;
    switch (node.op) {
      case Op::convert: return {convert(first.lanes, lane_), a};
      case Op::select: return in(ValueRange::spanning({a.low, a.high, b.low, b.high}));
      case Op::add: return in(bounded(node, {a.low + b.low, a.high + b.high}, a, b));
      case Op::subtract: return in(bounded(node, {a.low - b.high, a.high - b.low}, a, b));
      case Op::negate: return in({-a.high, -a.low});
      case Op::bit_not: return in({-a.high - 1, -a.low - 1});
      case Op::bit_and:
        return in(are_natural ? ValueRange{0, std::min(a.high, b.high)} : ValueRange::of(node.kind));
      case Op::bit_or:
      case Op::bit_xor: {
        if (!are_natural || !a.fits(lane_) || !b.fits(lane_)) return in(ValueRange::of(node.kind));
        return in(
            {0, static_cast<double>(std::bit_ceil(static_cast<unsigned>(std::max(a.high, b.high)) + 1) - 1)});
      }
      case Op::absolute: return a.fits(lane_) ? in({0, std::max(-a.low, a.high)}) : Fitted();
      case Op::lesser:
      case Op::greater_of: return extreme(node.op, first, operands.back());
      default: return lane_ == Kind::int16 ? scaled(node.op, first, operands.back()) : Fitted();
    }
  }

  Fitted extreme(Op op, const Fitted& a, const Fitted& b) const {
    const std::optional<double> bias = bias_of(a.range, b.range);
    if (!bias) return {};
    const auto pick = [op](double x, double y) { return op == Op::lesser ? std::min(x, y) : std::max(x, y); };
    return {plus(apply(op, {plus(a.lanes, *bias), plus(b.lanes, *bias)}), -*bias),
            {pick(a.range.low, b.range.low), pick(a.range.high, b.range.high)}};
  }

  // Processors multiply no lanes of one byte.
  Fitted scaled(Op op, const Fitted& value, const Fitted& other) const {
    const auto [low, high] = value.range;
    const ValueRange by = other.range;
    if (op == Op::multiply)
      return {apply(op, {value.lanes, other.lanes}),
              ValueRange::spanning({low * by.low, low * by.high, high * by.low, high * by.high})};
    if (by.low != by.high || by.low < 0 || !by.fits(lane_)) return {};
    if ((op == Op::shift_left || op == Op::shift_right) && by.low < 15) {
      const double factor = std::ldexp(1.0, static_cast<int>(by.low));
      return scaled(op == Op::shift_left ? Op::multiply : Op::divide, value,
                    {number(factor), {factor, factor}});
    }
    if ((op != Op::divide && op != Op::remainder) || by.low == 0 || low < 0 || !value.range.fits(lane_))
      return {};
    return {apply(op, {value.lanes, number(by.low)}),
            {0, op == Op::divide ? std::floor(high / by.low) : by.low - 1}};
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
