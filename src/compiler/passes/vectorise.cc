// The pass `vectorise`: runs the whole body of a scan on vectors, or failing that, its leading filters.
#include <algorithm>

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

Obstacle vectorise(const Catalog& catalog, Program& program, Loop& scan) {
  if (const Obstacle found = check_scan(catalog, program, scan)) return found;
  LaneBody whole = lane_body_of(catalog, program, scan);
  const bool gathers = whole.vectors && std::ranges::count(whole.vectors->lookups, LaneLookup::Way::gathered,
                                                           &LaneLookup::way) != 0;
  // A gather takes each row by itself anyway, so it is better made for only those that pass a filter.
  if (!whole.vectors || gathers) take_filters(LaneCheck(catalog, program, scan), scan.body, scan.vectors);
  if (scan.vectors) return whole.obstacle.value_or(Refusal::Reason::looks_up_rows);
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
