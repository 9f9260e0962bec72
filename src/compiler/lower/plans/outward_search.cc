// The first box reaches one cell. Once it has rows enough, one as wide as the worst of them is far has all
// that can win.
#include "src/compiler/lower/plans/outward_search.h"

#include "src/compiler/lower/plans/access_paths.h"

namespace tidepool::lower {
namespace {

// Each attempt reaches this many times as far, and the last takes every row.
constexpr double kWidening = 4;
constexpr int kAttempts = 16;

Expr float64(double value) { return loop::real(Kind::float64, value); }
Expr is_finite(const Expr& value) { return compare(Op::less, value, loop::highest(value->kind)); }

}  // namespace

// A little further, for the roundings of the key, and for squares so small that they came to 0.
Expr OutwardSearch::reach_of(const Expr& key) {
  const Expr value = loop::convert(key, Kind::float64);
  const Expr exact = power_ == 1     ? value
                     : power_ == 0.5 ? loop::apply(Op::sqrt, {value})
                                     : loop::apply(Op::pow, {value, float64(power_)});
  const Expr reach =
      loop::apply(Op::add, {loop::apply(Op::multiply, {exact, float64(1 + 1e-4)}), float64(1e-18)});
  return out_.bind(loop::apply(Op::divide, {reach, float64(cell_)}), "needed");
}

void OutwardSearch::repeat(const Body& attempt, const Expr& worst_key) {
  const Expr everywhere = loop::highest(Kind::float64);
  cells_ = out_.mutable_variable("cells", float64(1));
  out_.section([&](loop::LabelId done) {
    const loop::VariableId number = out_.new_variable("attempt", Kind::int32);
    out_.repeat(loop::Counter{number, loop::int64(kAttempts)}, [&] {
      found_ = out_.mutable_variable("found", loop::int64(0));
      pipelines_.use_search(*this);
      attempt();
      const Expr needed = reach_of(worst_key);
      out_.when(loop::either(compare(Op::less_equal, needed, cells_), loop::negation(is_finite(cells_))),
                [&] { out_.add(loop::Leave{done}); });
      const Expr is_last = compare(Op::equal, out_.read(number), loop::integer(Kind::int32, kAttempts - 2));
      const Expr has_many =
          compare(Op::greater, loop::apply(Op::multiply, {found_, loop::int64(8)}), table_rows_);
      const Expr wider =
          loop::select(has_many, everywhere, loop::apply(Op::multiply, {cells_, float64(kWidening)}));
      out_.assign(cells_, loop::select(is_last, everywhere, loop::select(is_finite(needed), needed, wider)));
    });
  });
}

void OutwardSearch::search(const planner::NearbyAccess& node, const Body& consume) {
  loop::BoxRows rows{.grid = node.grid, .ids = Scratch(out_, "nearby").id(), .in_id_order = false};
  const Expr reach = out_.bind(loop::apply(Op::multiply, {cells_, float64(cell_)}), "reach");
  for (const std::optional<sql::Expr>& centre : node.centre) {
    const Expr middle =
        centre ? out_.bind(loop::convert(expressions_.value(*centre).bare(), Kind::float64), "centre")
               : nullptr;
    const auto side = [&](Op op, const Expr& open) {
      return !centre ? open
                     : loop::select(is_finite(reach),
                                    loop::convert(loop::apply(op, {middle, reach}), Kind::float32), open);
    };
    rows.low.push_back(side(Op::subtract, loop::lowest(Kind::float32)));
    rows.high.push_back(side(Op::add, loop::highest(Kind::float32)));
  }
  out_.splice(out_.capture([&] {
    rows.row = expressions_.open_row(node.alias);
    out_.repeat(rows, [&] {
      out_.assign(found_, increment(found_));
      consume();
    });
  }));
}

void OutwardSearch::add(const planner::NearbyAccess& node, const Body& consume) {
  // A search passes about this many times the table's rows over the partner's before it has one of those.
  constexpr std::int64_t kSearchCost = 32;
  cell_ = expressions_.table_of(node.alias).grids[node.grid].cell;
  table_rows_ = expressions_.size_of(node.alias);
  if (!node.partner) return search(node, consume);
  // The ids go through a list, so that the consumer's code appears once.
  Scratch ids(out_, "ids");
  const std::uint32_t field = ids.add_field("id", Kind::int32);
  const auto list = [&](sql::AliasId alias) {
    const planner::Reference id{planner::Reference::Kind::column, alias,
                                *expressions_.table_of(alias).id_column};
    ids.set(ids.append(), field, loop::convert(expressions_.read(id).bare(), Kind::int32));
  };
  const Expr partners = out_.bind(expressions_.size_of(*node.partner), "partners");
  out_.add(loop::Reset{ids.id()});
  out_.when(
      compare(Op::less, loop::apply(Op::multiply, {partners, partners}),
              loop::apply(Op::multiply, {table_rows_, loop::int64(kSearchCost)})),
      [&] {
        out_.assign(cells_, loop::highest(Kind::float64));
        AccessPaths(pipelines_).add(planner::Scan{*node.partner}, [&] { list(*node.partner); });
      },
      [&] { search(node, [&] { list(node.alias); }); });
  const loop::RowId row = ids.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    out_.when(AccessPaths(pipelines_)
                  .find(node.alias, Value::scalar({.kind = TypeKind::int32}, ids.get(row, field))),
              consume);
  });
}

}  // namespace tidepool::lower
