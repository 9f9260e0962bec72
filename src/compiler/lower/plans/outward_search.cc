// The first box reaches one cell. Once it has rows enough, one as wide as the worst of them is far has all
// that can win.
#include "src/compiler/lower/plans/outward_search.h"

namespace tidepool::lower {
namespace {

using loop::apply;

// Each attempt reaches this many times as far.
constexpr double kWidening = 4;
constexpr int kAttempts = 10;
// A row of a box costs as much as this many do in a scan, which runs on vectors.
constexpr std::int64_t kScannedForEach = 32;
constexpr std::int64_t kFewestTried = 256;

Expr float64(double value) { return loop::real(Kind::float64, value); }

const planner::NearbyAccess& search_in(const planner::Plan& plan) {
  return plan.children.empty() ? std::get<planner::NearbyAccess>(plan.node) : search_in(plan.children[0]);
}

}  // namespace

OutwardSearch::OutwardSearch(Pipelines& pipelines, const planner::Plan& top)
    : OperatorLowering(pipelines), top_(top), access_(search_in(top)) {}

// A little further, for the roundings of the key, and for squares so small that they came to 0.
Expr OutwardSearch::reach_of(const Expr& key) {
  const double power = *std::get<planner::SortStep>(top_.node).reach_power;
  const Expr value = loop::convert(key, Kind::float64);
  const Expr exact = power == 1     ? value
                     : power == 0.5 ? apply(Op::sqrt, {value})
                                    : apply(Op::pow, {value, float64(power)});
  return out_.bind(apply(Op::add, {apply(Op::multiply, {exact, float64(1 + 1e-4)}), float64(1e-18)}),
                   "needed");
}

void OutwardSearch::repeat(const std::function<void(const planner::Plan&)>& attempt,
                           const std::function<Expr()>& worst_key) {
  const Expr rows = out_.bind(expressions_.size_of(access_.alias), "rows");
  const Expr share = loop::int64(kScannedForEach);
  const auto widen = [&](loop::LabelId done) {
    const loop::VariableId number = out_.new_variable("attempt", Kind::int32);
    reach_ = out_.mutable_variable("reach",
                                   float64(expressions_.table_of(access_.alias).grids[access_.grid].cell));
    rows_left_ = out_.mutable_variable(
        "rows_left", apply(Op::add, {apply(Op::divide, {rows, share}), loop::int64(kFewestTried)}));
    out_.repeat(loop::Counter{number, loop::int64(kAttempts)}, [&] {
      pipelines_.use_search(*this);
      attempt(top_.children[0]);
      const Expr needed = reach_of(worst_key());
      const Expr is_full = compare(Op::less, needed, loop::highest(Kind::float64));
      out_.when(loop::both(is_full, compare(Op::less_equal, needed, reach_)),
                [&] { out_.add(loop::Leave{done}); });
      out_.assign(reach_, loop::select(is_full, needed, apply(Op::multiply, {reach_, float64(kWidening)})));
    });
  };
  // A search passes the table's rows over the partner's for each of those that it finds.
  const Expr partners =
      access_.partner ? out_.bind(expressions_.size_of(*access_.partner), "partners") : nullptr;
  const Expr pays = !partners ? loop::boolean(true)
                              : compare(Op::greater, apply(Op::multiply, {partners, partners}),
                                        apply(Op::multiply, {rows, share}));
  out_.section([&](loop::LabelId done) {
    out_.section([&](loop::LabelId given_up) {
      given_up_ = given_up;
      out_.when(pays, [&] { widen(done); });
    });
    attempt(top_.children[1]);
  });
}

void OutwardSearch::add(const Body& consume) {
  loop::BoxRows rows{.grid = access_.grid, .ids = Scratch(out_, "nearby").id(), .in_id_order = false};
  for (const std::optional<sql::Expr>& centre : access_.centre) {
    const Expr middle =
        centre ? out_.bind(loop::convert(expressions_.value(*centre).bare(), Kind::float64), "centre")
               : nullptr;
    const auto side = [&](Op op, const Expr& open) {
      return centre ? loop::convert(apply(op, {middle, reach_}), Kind::float32) : open;
    };
    rows.low.push_back(side(Op::subtract, loop::lowest(Kind::float32)));
    rows.high.push_back(side(Op::add, loop::highest(Kind::float32)));
  }
  rows.row = expressions_.open_row(access_.alias);
  out_.repeat(rows, [&] {
    out_.when(compare(Op::equal, rows_left_, loop::int64(0)), [&] { out_.add(loop::Leave{given_up_}); });
    out_.assign(rows_left_, apply(Op::subtract, {rows_left_, loop::int64(1)}));
    consume();
  });
}

}  // namespace tidepool::lower
