// The parts run first of all. If one fails, the query runs on one thread, and fails there as it always would.
#include "src/compiler/lower/plans/parts.h"

#include <algorithm>
#include <variant>

#include "planner/physical/sharing.h"
#include "tidepool/detail/concat.h"

namespace tidepool::lower {
namespace {

// The nanoseconds of an ordinary row, as Options::min_rows_per_worker counts them.
constexpr double kOrdinaryRow = 4;

// The host's functions are not known to be for two threads, and text that a part makes ends with it.
bool can_hand_over(const loop::Program& part) {
  bool calls_host = false;
  loop::for_each_statement(part.body, [&](const loop::Statement& statement) {
    const auto* text = std::get_if<loop::MakeText>(&statement.node);
    calls_host |= text != nullptr && std::holds_alternative<loop::MakeText::Host>(text->maker);
  });
  return !calls_host && (!part.makes_text || std::ranges::count(part.buffers[*part.result].fields, Kind::text,
                                                                &loop::Variable::kind) == 0);
}

}  // namespace

void Parts::lower(const Body& rows) {
  if (plans_.meters != 0 || plans_.shared_row_cost == 0) return rows();
  Builder& out = whole_.out();
  whole_.pipelines().use_parts(this);
  loop::Block shared = out.capture(rows);
  whole_.pipelines().use_parts(nullptr);
  if (!can_share_ || gathers_.empty()) {
    out.program().parts.clear();
    return rows();
  }
  std::vector<Expr> succeeded;
  for (const loop::Gather& gather : gathers_) {
    out.add(gather);
    succeeded.push_back(out.read(gather.succeeded));
  }
  out.add(loop::If{loop::all_hold(succeeded), std::move(shared), out.capture(rows)});
}

Pipelines& Parts::start(const planner::Plan& input) {
  Lowering& part = parts_.emplace_back(whole_.out().catalog(), query_, plans_, loop::Program::Role::query);
  part.begin();
  part.subqueries().begin_whole_program();
  const planner::Plan& striped = planner::striped_in(input);
  part.pipelines().stripe(striped);
  std::optional<TableIndex> table;
  if (striped.stripes == planner::Plan::Stripes::of_table)
    table = query_.symbols.aliases[*planner::driver_of(striped)].table;
  const double weight = plans_.shared_row_cost / kOrdinaryRow;
  gathers_.push_back({.part = static_cast<std::uint32_t>(gathers_.size()),
                      .table = table,
                      .weight = static_cast<std::uint32_t>(std::clamp(weight, 1.0, 1e6)),
                      .succeeded = whole_.out().new_variable("is_shared", Kind::boolean)});
  return part.pipelines();
}

const Scratch& Parts::hand_over(const Scratch& rows, std::uint32_t stripe_field) {
  Builder& out = whole_.out();
  const Scratch& gathered = gathered_.emplace_back(out, "gathered", rows);
  gathers_.back().buffer = gathered.id();
  gathers_.back().stripe_field = stripe_field;
  Lowering& part = parts_.back();
  part.subqueries().end_whole_program();
  part.out().program().result = rows.id();
  part.out().program().name = detail::concat(query_.name, " part ", gathers_.size());
  Result<loop::Program> program = part.finish();
  can_share_ = can_share_ && program && can_hand_over(*program);
  if (program) out.program().parts.push_back(*std::move(program));
  return gathered;
}

void Parts::each_row(const planner::Plan& shared, const Needs& needs, const Body& consume) {
  Pipelines& pipelines = start(shared);
  Lowering& part = parts_.back();
  Scratch rows(part.out(), "found");
  const std::uint32_t stripe = rows.add_field("stripe", Kind::int32);
  part.out().add(loop::Reset{rows.id()});
  pipelines.produce(shared, needs, [&] {
    const loop::RowId row = rows.append();
    rows.set(row, stripe, pipelines.stripe_number());
    rows.carry(part.expressions(), row, needs, planner::names_provided_by(shared));
  });
  const Scratch& gathered = hand_over(rows, stripe);
  const loop::RowId row = gathered.new_row("entry");
  whole_.out().repeat(loop::AllRows{row}, [&] {
    gathered.restore(row);
    consume();
  });
}

}  // namespace tidepool::lower
