// Each pass changes one routine of passes.tide, refuses another, and can be switched off. Both routines print
// as the pass's file in printed/ does; TIDEPOOL_RECORD=1 accepts new output.
#include <cstdlib>

#include "src/base/files.h"
#include "src/compiler/ir/batches.h"
#include "src/compiler/ir/print.h"
#include "src/compiler/passes/summary.h"
#include "tests/passes/support.h"
#include "tests/support/checks.h"

namespace tidepool::loop {
namespace {

using testing::compile_passes;
using testing::program_named;
using Threads = detail::Sharing::Threads;

template <class Node, class Test>
bool has(const Program& program, Test test) {
  bool found = false;
  for_each_statement(program.body, [&](const Statement& statement) {
    const auto* node = std::get_if<Node>(&statement.node);
    found |= node != nullptr && test(*node);
  });
  return found;
}

template <class Test>
bool has_scan(const Program& program, Test test) {
  return has<Loop>(program, [&](const Loop& loop) {
    const auto* scan = std::get_if<Chunks>(&loop.source);
    return scan != nullptr && test(*scan);
  });
}

struct Case {
  std::string pass;
  std::string changed;
  std::string refused;
  bool (*did_its_work)(const Program&);
};

const Case kCases[] = {
    {"dead_code", "unused_value", "used_value",
     [](const Program& program) { return !has<Declare>(program, [](const Declare&) { return true; }); }},
    {"upkeep", "swing_some", "heal",
     [](const Program& program) { return has<Touch>(program, [](const Touch&) { return true; }); }},
    {"hoist_touches", "drift", "swing_some",
     [](const Program& program) {
       return has<Touch>(program, [](const Touch& touch) { return !touch.row; });
     }},
    {"descent", "inherit", "copy_first",
     [](const Program& program) {
       return has_scan(program, [](const Chunks& scan) { return scan.in_runs; });
     }},
    {"vectorise", "heal", "number_units", uses_vectors},
    {"pre_filter", "strike", "finish_off",
     [](const Program& program) {
       return has<Loop>(program,
                        [](const Loop& loop) { return loop.vectors && !loop.vectors->pre_filters.empty(); });
     }},
    {"sweep", "weigh", "heaviest",
     [](const Program& program) {
       return has<Loop>(program, [](const Loop& loop) { return sweep_of(loop) != nullptr; });
     }},
    {"marked_rows", "creak", "creak_or_open",
     [](const Program& program) {
       return has_scan(program, [](const Chunks& scan) { return scan.mark != nullptr; });
     }},
    {"cell_order", "count_crowds", "report_crowds",
     [](const Program& program) {
       return has_scan(program, [](const Chunks& scan) { return scan.cell_order.has_value(); });
     }},
    {"quiet_words", "topple", "chime",
     [](const Program& program) {
       return has_scan(program, [](const Chunks& scan) { return scan.quiet_filter.has_value(); });
     }},
    {"masked_sums", "wounded", "weakest",
     [](const Program& program) {
       return has<If>(program, [](const If& branch) { return branch.is_branch_free; });
     }},
    {"workers", "finish_off", "orphan",
     [](const Program& program) { return program.sharing.threads != Threads::owner; }},
    {"slices", "tally", "number_units",
     [](const Program& program) { return program.sharing.threads == Threads::many; }},
    {"fusion", "tally", "strike", [](const Program& program) { return program.sharing.may_fuse; }},
    {"batch", "heal", "number_units",
     [](const Program& program) {
       return has<Loop>(program, [](const Loop& loop) { return loop.batches != nullptr; });
     }},
    {"small_loops", "heal", "number_units",
     [](const Program& program) {
       return has<Loop>(program,
                        [](const Loop& loop) { return loop.batches && loop.batches->fewest_rows != 0; });
     }},
};

TEST_CASE("each pass changes one routine and refuses another") {
  const auto with_batches = compile_passes();
  // Batches repeat a loop's whole body, which would bury what the other passes do.
  const auto without_batches = compile_passes("batch");
  for (const Case& item : kCases) {
    CAPTURE(item.pass);
    const auto& compilation =
        item.pass == "batch" || item.pass == "small_loops" ? with_batches : without_batches;
    const Program changed = program_named(*compilation, item.changed);
    const Program refused = program_named(*compilation, item.refused);
    CHECK(item.did_its_work(changed));
    CHECK_FALSE(item.did_its_work(refused));
    const std::string printed = "// Changed.\n" + to_text(compilation->catalog(), changed) +
                                "\n// Refused.\n" + to_text(compilation->catalog(), refused);
    const std::string file = TIDEPOOL_SOURCE_DIR "/tests/passes/printed/" + item.pass + ".txt";
    if (std::getenv("TIDEPOOL_RECORD") != nullptr) REQUIRE_OK(write_file(file, printed));
    CHECK(printed == testing::must(compiler::read_source(file)));
  }
}

TEST_CASE("each pass has a case, and does nothing once it is switched off") {
  for (const Pass& pass : all_passes()) {
    CAPTURE(std::string(pass.name));
    const auto* item = std::ranges::find(kCases, pass.name, &Case::pass);
    REQUIRE(item != std::end(kCases));
    CHECK(PassSwitches().disable(pass.name) == !pass.is_required);
    if (!pass.is_required)
      CHECK_FALSE(item->did_its_work(program_named(*compile_passes(pass.name), item->changed)));
  }
  CHECK_FALSE(PassSwitches().disable("vectorize"));
}

TEST_CASE("lanes are as small as the values that are compared, and a key is seen to be a shifted id") {
  const auto compilation = compile_passes();
  const auto vectors_of = [&](std::string_view name) {
    const Program program = program_named(*compilation, name);
    return driver_of(program)->vectors.value();
  };
  CHECK(vectors_of("wrap_light").lane_bytes == 1);
  CHECK(vectors_of("brighten").lane_bytes == 2);
  CHECK(vectors_of("animate").lane_bytes == 2);
  CHECK(vectors_of("count_down").lane_bytes == 1);
  CHECK(vectors_of("square_light").lane_bytes == 4);
  CHECK(vectors_of("from_above").lookups.at(0).way == LaneLookup::Way::shifted);
  CHECK(vectors_of("from_left").lookups.at(0).way == LaneLookup::Way::guessed);
}

TEST_CASE("a summary tells whose rows a loop reads and writes") {
  const auto compilation = compile_passes();
  const Catalog& catalog = compilation->catalog();
  const auto summary_of = [&](std::string_view name) {
    return summarise(catalog, program_named(*compilation, name));
  };
  const auto names = [&](const std::set<TableColumn>& columns) {
    std::string text;
    for (const auto& [table, column] : columns) text += catalog.tables[table].columns[column].name + " ";
    return text;
  };

  const Summary heal = summary_of("heal");
  CHECK(names(heal.stored) == "health ");
  CHECK(names(heal.stored_elsewhere) == "");
  CHECK(names(heal.loaded_elsewhere) == "");
  CHECK_FALSE(heal.can_fault());

  const Summary strike = summary_of("strike");
  CHECK(names(strike.stored_elsewhere) == "health ");
  CHECK(names(strike.loaded_elsewhere) == "x y health ");
  CHECK(strike.found_rows.size() == 1);

  // A new parent changes the depth of other rows, and can be refused.
  const Summary orphan = summary_of("orphan");
  CHECK(names(orphan.stored) == "parent depth ");
  CHECK(names(orphan.stored_elsewhere) == "depth ");
  CHECK(orphan.can_fault());

  CHECK(summary_of("tally").stores.at(0).adds);
  CHECK(summary_of("report_crowds").does(Action::Kind::record));
}

}  // namespace
}  // namespace tidepool::loop
