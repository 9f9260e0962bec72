// Reads each comparison as a range of the cell's values.
#include "src/compiler/interpret/sieve.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>
#include <set>

namespace tidepool::interpret {
namespace {

using loop::Expr;
using loop::Kind;
using loop::Op;

struct Range {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

bool has_low_end(Op comparison) { return comparison != Op::less && comparison != Op::less_equal; }
bool has_high_end(Op comparison) { return comparison != Op::greater && comparison != Op::greater_equal; }

template <class T>
std::optional<Range> integer_range(Op comparison, T value, Kind stored) {
  const int spare = 64 - 8 * static_cast<int>(loop::size_of(stored));
  T low = loop::is_signed(stored) ? static_cast<T>(INT64_MIN >> spare) : 0;
  T high = static_cast<T>(UINT64_MAX >> (spare + (loop::is_signed(stored) ? 1 : 0)));
  if ((comparison == Op::less && value <= low) || (comparison == Op::greater && value >= high))
    return std::nullopt;
  if (has_low_end(comparison)) low = std::max<T>(low, value + (comparison == Op::greater ? 1 : 0));
  if (has_high_end(comparison)) high = std::min<T>(high, value - (comparison == Op::less ? 1 : 0));
  if (low > high) return std::nullopt;
  return Range{static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(high)};
}

// An end that is NaN passes nothing.
std::optional<Range> real_range(Op comparison, double value) {
  if (comparison == Op::less || comparison == Op::greater) {
    const double beyond = comparison == Op::less ? -HUGE_VAL : HUGE_VAL;
    if (value == beyond) return std::nullopt;
    value = std::nextafter(value, beyond);
  }
  return Range{std::bit_cast<std::uint64_t>(has_low_end(comparison) ? value : -HUGE_VAL),
               std::bit_cast<std::uint64_t>(has_high_end(comparison) ? value : HUGE_VAL)};
}

// Whether converting keeps every value, and a range test can compare them so.
bool keeps_values(Kind from, Kind to) {
  if (loop::is_float(to)) return to == Kind::float64 && (from == Kind::float32 || from == Kind::int32);
  return loop::is_integer(from) && loop::size_of(to) > loop::size_of(from) &&
         (loop::is_signed(to) || !loop::is_signed(from));
}

Op mirrored(Op comparison) {
  switch (comparison) {
    case Op::less: return Op::greater;
    case Op::less_equal: return Op::greater_equal;
    case Op::greater: return Op::less;
    case Op::greater_equal: return Op::less_equal;
    default: return comparison;
  }
}

}  // namespace

class Sieve::Reader {
 public:
  Reader(TermCompiler& terms, const std::vector<loop::RowId>& rows, const loop::Filters& filters)
      : terms_(terms), rows_(rows) {
    for (const loop::Declare& declaration : filters.declarations)
      values_[declaration.variable] = declaration.value;
  }

  void split(const Expr& written, std::vector<Test>& tests, std::vector<Expr>& untested) {
    // A variable is taken apart once, so that shared parts cannot multiply.
    const Expr& conjunct = resolved(written);
    if (conjunct->op == Op::logical_and && seen_.insert(conjunct.get()).second) {
      for (const Expr& part : conjunct->operands) split(part, tests, untested);
    } else if (const std::optional<Test> test = read(conjunct)) {
      tests.push_back(*test);
    } else {
      untested.push_back(written);
    }
  }

 private:
  const Expr& resolved(const Expr& expr) const {
    const auto value =
        expr->op == Op::variable ? values_.find(static_cast<loop::VariableId>(expr->number)) : values_.end();
    return value != values_.end() ? resolved(value->second) : expr;
  }

  bool is_own(const loop::Node& node) const {
    return std::find(rows_.begin(), rows_.end(), node.number) != rows_.end();
  }

  bool is_fixed(const Expr& expr) const {
    bool varies = false;
    loop::for_each_node(expr, [&](const loop::Node& node) {
      varies |= node.op == Op::variable ? values_.contains(static_cast<loop::VariableId>(node.number))
                                        : (node.op == Op::load || node.op == Op::row_id) && is_own(node);
    });
    return !varies;
  }

  std::optional<Test> read(const Expr& conjunct) const {
    if (conjunct->op == Op::load) return compare(Op::not_equal, conjunct, loop::boolean(false));
    if (conjunct->op == Op::logical_not) {
      std::optional<Test> test = read(resolved(conjunct->operands[0]));
      if (test) test->is_negated = !test->is_negated;
      return test;
    }
    if (conjunct->op < Op::equal || conjunct->op > Op::greater_equal) return std::nullopt;
    const Expr& left = resolved(conjunct->operands[0]);
    const Expr& right = resolved(conjunct->operands[1]);
    return is_fixed(right) ? compare(conjunct->op, left, right)
                           : compare(mirrored(conjunct->op), right, left);
  }

  std::optional<Test> compare(Op comparison, Expr cell, const Expr& value) const {
    while (cell->op == Op::convert && keeps_values(cell->operands[0]->kind, cell->kind))
      cell = resolved(cell->operands[0]);
    const Kind compared = loop::is_float(value->kind)   ? Kind::float64
                          : value->kind == Kind::uint64 ? Kind::uint64
                                                        : Kind::int64;
    const bool as_doubles = compared == Kind::float64;
    if (cell->op != Op::load || !is_own(*cell) || !is_fixed(value) ||
        (as_doubles && cell->kind != Kind::int32 && !loop::is_float(cell->kind)))
      return std::nullopt;
    const auto row = static_cast<loop::RowId>(cell->number);
    return Test{.row = row,
                .address = terms_.address(row, cell->cell),
                .stored = cell->kind,
                .comparison = comparison == Op::not_equal ? Op::equal : comparison,
                .value = &terms_.compile(loop::convert(value, compared)),
                .compared = compared,
                .is_negated = comparison == Op::not_equal,
                .within = {find_range_test(cell->kind, as_doubles, false),
                           find_range_test(cell->kind, as_doubles, true)}};
  }

  TermCompiler& terms_;
  const std::vector<loop::RowId>& rows_;
  std::map<loop::VariableId, Expr> values_;
  std::set<const loop::Node*> seen_;
};

Sieve::Sieve(TermCompiler& terms, const std::vector<loop::RowId>& rows, const loop::Filters& filters,
             std::vector<Expr>& untested) {
  Reader reader(terms, rows, filters);
  for (const Expr& condition : filters.conditions) reader.split(condition, tests_, untested);
}

std::uint64_t Sieve::Test::passing(Machine& machine, std::span<const std::uint32_t> scattered) const {
  const Slot bound = (*value)(machine);
  const std::optional<Range> range = compared == Kind::float64 ? real_range(comparison, bound.as<double>())
                                     : compared == Kind::int64
                                         ? integer_range(comparison, bound.as<std::int64_t>(), stored)
                                         : integer_range(comparison, bound.bits, stored);
  if (!range) return 0;
  const RangeTest test = within[machine.world->options().force_scalar ? 1 : 0];
  const std::byte* cells = address.in(machine.rows[row], machine);
  const std::size_t size = loop::size_of(stored);
  if (scattered.empty() && address.stride == size) return test(cells, range->low, range->high);

  std::array<std::uint64_t, detail::kWordRows> copies{};
  const auto gather = [&]<class T>(T) {
    for (std::size_t i = 0; i < (scattered.empty() ? copies.size() : scattered.size()); ++i) {
      const std::size_t place = scattered.empty() ? i : scattered[i];
      std::memcpy(reinterpret_cast<std::byte*>(copies.data()) + i * sizeof(T), cells + place * address.stride,
                  sizeof(T));
    }
  };
  with_type(stored, [&]<class T>(T zero) {
    if constexpr (std::is_arithmetic_v<T>) gather(zero);
  });
  return test(reinterpret_cast<const std::byte*>(copies.data()), range->low, range->high);
}

std::uint64_t Sieve::narrow(Machine& machine, std::uint64_t rows,
                            std::span<const std::uint32_t> scattered) const {
  for (auto test = tests_.begin(); test != tests_.end() && rows != 0; ++test) {
    const std::uint64_t passing = test->passing(machine, scattered);
    rows &= test->is_negated ? ~passing : passing;
  }
  return rows;
}

}  // namespace tidepool::interpret
