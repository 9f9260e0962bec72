// The pass `vectorise`: runs the whole body of a scan on vectors, or failing that, its leading filters.
#include <algorithm>

#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/lane_check.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

// Checks that each statement of a body has a form on vectors, and collects what that form needs.
class WholeBodyCheck {
 public:
  WholeBodyCheck(const Catalog& catalog, const Program& program, const LaneCheck& lanes)
      : catalog_(catalog), program_(program), lanes_(lanes) {}

  const Vectors& vectors() const { return vectors_; }

  Obstacle check(const Block& block) {
    for (const Statement& statement : block) {
      if (const Obstacle found = check(statement)) return found;
    }
    return std::nullopt;
  }

 private:
  using Reason = Refusal::Reason;

  Obstacle check(const Expr& expr) {
    vectors_.lane_bytes = widest_value(expr, vectors_.lane_bytes);
    return lanes_.check(expr);
  }

  // Any other read of the variable is an obstacle of its own. A count needs no lanes of its width.
  Obstacle check_reduction(const Assign& assign) {
    std::vector<Reduction>& reductions = vectors_.reductions;
    const std::optional<Reduction> step = reduction_of(assign);
    const auto is_it = [&](const Reduction& other) { return other.variable == assign.variable; };
    if (!step || std::any_of(reductions.begin(), reductions.end(), is_it)) return Reason::carries_value;
    reductions.push_back(*step);
    return step->counts() ? std::nullopt : check(step->term);
  }

  Obstacle check(const Statement& statement) {
    return match(
        statement.node, [&](const Declare& node) { return check(node.value); },
        [&](const Assign& node) {
          return lanes_.summary().carried.contains(node.variable) ? check_reduction(node) : check(node.value);
        },
        [&](const Store& node) -> Obstacle {
          if (!lanes_.is_scanned(node.row)) return Reason::stores_outside_row;
          if (is_guarded(catalog_, program_.rows[node.row], node.cell)) return Reason::stores_indexed;
          return node.cell.extra ? Reason::picks_element : check(node.value);
        },
        [&](const If& node) {
          Obstacle found = check(node.condition);
          if (!found) found = check(node.then);
          return found ? found : check(node.otherwise);
        },
        [](const Fail&) -> Obstacle { return Reason::can_fault; },
        [](const Find&) -> Obstacle { return Reason::looks_up_rows; },
        [](const Effect&) -> Obstacle { return Reason::records_effects; },
        [](const Call&) -> Obstacle { return Reason::calls_command; },
        [](const Touch& node) -> Obstacle {
          return node.marks ? Reason::marks_some_rows : Reason::touches_each_row;
        },
        [](const MakeText&) -> Obstacle { return Reason::handles_text; },
        [](const Tell&) -> Obstacle { return Reason::handles_text; },
        [](const ReleaseText&) -> Obstacle { return Reason::handles_text; },
        [](const Yield&) -> Obstacle { return Reason::gives_rows; },
        [](const Append&) -> Obstacle { return Reason::keeps_rows; },
        [](const FindOrAppend&) -> Obstacle { return Reason::keeps_rows; },
        [](const Admit&) -> Obstacle { return Reason::keeps_rows; },
        [](const Leave&) -> Obstacle { return Reason::ends_scan; },
        [](const Mark&) -> Obstacle { return Reason::is_metered; },
        // The rest belong to a sub-pipeline.
        [](const auto&) -> Obstacle { return Reason::loops_over_rows; });
  }

  const Catalog& catalog_;
  const Program& program_;
  const LaneCheck& lanes_;
  Vectors vectors_{.form = Vectors::Form::whole};
};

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

Obstacle vectorise(const Catalog& catalog, const Program& program, Loop& scan) {
  if (const Obstacle found = check_scan(catalog, program, scan)) return found;
  const LaneCheck lanes(catalog, program, scan);
  WholeBodyCheck whole(catalog, program, lanes);
  const Obstacle found = whole.check(scan.body);
  if (found) {
    take_filters(lanes, scan.body, scan.vectors);
  } else {
    scan.vectors = whole.vectors();
  }
  return found;
}

}  // namespace

void vectorise_scans(const Catalog& catalog, Program& program) {
  edit_each_loop(program.body, [&](Loop& loop) {
    if (scanned_rows(catalog, program, loop).empty()) return;
    if (const Obstacle found = vectorise(catalog, program, loop)) loop.not_vectorised = {*found};
  });
}

}  // namespace tidepool::loop
