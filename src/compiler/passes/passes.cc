// The list of passes, and the loop that runs it.
#include "src/compiler/passes/passes.h"

#include <algorithm>
#include <array>

#include "src/base/verified.h"
#include "src/compiler/ir/verify.h"
#include "src/compiler/passes/each_pass.h"

namespace tidepool::loop {
namespace {

// The passes that add or move statements come first, since an annotation holds only for the body that it was
// made for.
constexpr auto kPasses = std::to_array<Pass>({
    {"dead_code", remove_dead_code},
    {"upkeep", add_upkeep, true},
    {"hoist_touches", hoist_touches},
    {"descent", descend_by_id},
    {"vectorise", vectorise_scans},
    {"pre_filter", add_pre_filters},
    {"sweep", sweep_grids},
    {"marked_rows", scan_marked_rows},
    {"cell_order", drive_in_cell_order},
    {"quiet_words", skip_quiet_words},
    {"masked_sums", mask_sums},
    {"workers", allow_workers},
    {"slices", allow_slices},
    {"fusion", allow_fusion},
    {"batch", batch_loops},
    {"small_loops", keep_small_loops_by_row},
});

}  // namespace

std::span<const Pass> all_passes() { return kPasses; }

bool PassSwitches::disable(std::string_view name) {
  const auto pass =
      std::find_if(kPasses.begin(), kPasses.end(), [&](const Pass& item) { return item.name == name; });
  if (pass == kPasses.end() || pass->is_required) return false;
  disabled_.insert(pass->name);
  return true;
}

void run_passes(const Catalog& catalog, Program& program, const PassSwitches& switches, bool verifies) {
  for (Program& merge : program.merges) run_passes(catalog, merge, switches, verifies);
  for (Program& part : program.parts) run_passes(catalog, part, switches, verifies);
  if (verifies) detail::require_verified(verify(catalog, program), "lowering");
  for (const Pass& pass : kPasses) {
    if (!switches.allow(pass)) continue;
    pass.run(catalog, program);
    if (verifies) detail::require_verified(verify(catalog, program), pass.name);
  }
}

}  // namespace tidepool::loop
