// The pass `vectorise`: runs the whole body of a scan on vectors, or failing that, its leading filters.
#include <algorithm>

#include "src/compiler/ir/op_traits.h"
#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/lane_body.h"

namespace tidepool::loop {
namespace {

// Marks each `declarations; if (test) { ... }` as a vector filter, for as long as the block has that form.
void take_filters(const LaneCheck& lanes, Block& block, std::optional<Vectors>& vectors) {
  auto* filter = block.empty() ? nullptr : std::get_if<If>(&block.back().node);
  if (filter == nullptr || !filter->otherwise.empty() || lanes.check(filter->condition)) return;
  std::uint32_t lane_bytes = widest_value(filter->condition, vectors.value_or(Vectors()).lane_bytes);
  for (std::size_t i = 0; i + 1 < block.size(); ++i) {
    const auto* declare = std::get_if<Declare>(&block[i].node);
    if (declare == nullptr || lanes.check(declare->value)) return;
    lane_bytes = widest_value(declare->value, lane_bytes);
  }
  filter->is_vector_filter = true;
  vectors = {.form = Vectors::Form::filters, .lane_bytes = lane_bytes};
  take_filters(lanes, filter->then, vectors);
}

// Whether vectors save more than it costs to copy each cell to a lane and back.
bool is_worth_compacting(const Program& program, const Loop& scan, const Vectors& vectors) {
  constexpr int kCopy = 4;
  constexpr int kBranch = 6;
  constexpr int kMaths = 60;
  std::set<TableIndex> tables;
  for (const RowId row : rows_of(scan)) tables.insert(program.rows[row].source);
  if (vectors.lane_bytes < 4 || !vectors.lookups.empty() || !vectors.tails.empty() || vectors.may_fault ||
      tables.size() != rows_of(scan).size())
    return false;
  int gain = 0;
  for_each_node(vectors.body, [&](const Node& node) {
    if (node.op == Op::load) gain -= kCopy;
    if (!node.operands.empty())
      gain += is_costly(node.op) ? kMaths : node.op == Op::sqrt || node.op == Op::divide ? kBranch : 1;
  });
  for_each_statement(vectors.body, [&](const Statement& statement) {
    if (std::holds_alternative<Store>(statement.node)) gain -= kCopy;
    if (std::holds_alternative<If>(statement.node)) gain += kBranch;
  });
  return gain >= kBranch * kCopy;
}

// A packed table's rows are never side by side. An external one's are, but only a word that has them all may
// be read, so no test can go ahead of that.
Obstacle vectorise_unaligned(const Catalog& catalog, Program& program, Loop& scan) {
  LaneBody whole = lane_body_of(catalog, program, scan);
  if (!whole.vectors) return whole.obstacle;
  const auto is_packed = [&](RowId row) {
    return catalog.tables[program.rows[row].source].layout == Layout::packed;
  };
  if (std::ranges::any_of(rows_of(scan), is_packed)) {
    if (!is_worth_compacting(program, scan, *whole.vectors)) return Refusal::Reason::packed_rows;
    whole.vectors->compacts = Vectors::Compacts::all;
  }
  whole.vectors->first_test.reset();
  scan.vectors = std::move(whole.vectors);
  return whole.obstacle;
}

Obstacle vectorise(const Catalog& catalog, Program& program, Loop& scan) {
  if (const Obstacle found = check_scan(scan)) return found;
  if (!is_aligned(catalog, program, scan)) return vectorise_unaligned(catalog, program, scan);
  LaneBody whole = lane_body_of(catalog, program, scan);
  const bool gathers = whole.vectors && std::ranges::count(whole.vectors->lookups, LaneLookup::Way::gathered,
                                                           &LaneLookup::way) != 0;
  // A gather takes each row by itself anyway, so it is better made for only those that pass a filter.
  if (!whole.vectors || gathers) take_filters(LaneCheck(catalog, program, scan), scan.body, scan.vectors);
  if (scan.vectors) return whole.obstacle.value_or(Refusal::Reason::looks_up_rows);
  // Totals would have to leave their registers for the rare call.
  if (whole.vectors && scan.drives && std::holds_alternative<Chunks>(scan.source) &&
      whole.vectors->reductions.empty() && is_worth_compacting(program, scan, *whole.vectors))
    whole.vectors->compacts = Vectors::Compacts::sparse_words;
  scan.vectors = std::move(whole.vectors);
  return whole.obstacle;
}

}  // namespace

void vectorise_scans(const Catalog& catalog, Program& program) {
  edit_each_loop(program.body, [&](Loop& loop) {
    if (scanned_rows(catalog, program, loop).empty()) return;
    if (const Obstacle found = vectorise(catalog, program, loop)) loop.not_vectorised = {*found};
  });
}

}  // namespace tidepool::loop
