// What the `batch` pass prints for each kind of loop, and what it must leave to the rows. The file
// batches.txt has the text; TIDEPOOL_RECORD=1 accepts new output.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "src/base/files.h"
#include "src/compiler/ir/batches.h"
#include "src/compiler/ir/print.h"
#include "src/compiler/ir/verify.h"
#include "tests/support/schemas.h"

namespace tidepool::loop {
namespace {

const compiler::Compilation& cases() {
  static const auto compilation = testing::compile_file("tests/interpreter/batches.tide");
  return *compilation;
}

std::vector<const Program*> all_programs() {
  std::vector<const Program*> programs;
  for (const auto* routines : {&cases().systems, &cases().queries, &cases().commands}) {
    for (const compiler::Routine& routine : *routines) programs.push_back(&routine.program);
  }
  return programs;
}

// The routine's loop at this position, counting outer ones first.
const Loop& loop_of(std::string_view name, std::size_t position = 0) {
  std::vector<const Loop*> loops;
  for (const Program* program : all_programs()) {
    for_each_statement(program->body, [&](const Statement& statement) {
      if (const auto* found = std::get_if<Loop>(&statement.node); found != nullptr && program->name == name)
        loops.push_back(found);
    });
  }
  REQUIRE(position < loops.size());
  return *loops[position];
}

const Batches& batches_of(std::string_view name, std::size_t position = 0) {
  REQUIRE(loop_of(name, position).batches != nullptr);
  return *loop_of(name, position).batches;
}

template <class Node>
bool has(const std::vector<BatchStep>& steps) {
  return std::ranges::any_of(steps,
                             [](const BatchStep& step) { return std::holds_alternative<Node>(step.node); });
}

TEST_CASE("each routine prints as recorded") {
  std::string text;
  for (const Program* program : all_programs()) {
    CHECK(verify(cases().catalog(), *program).message() == "");
    for_each_statement(program->body, [&](const Statement& statement) {
      const auto* found = std::get_if<Loop>(&statement.node);
      if (found == nullptr || !found->batches) return;
      // With no body and no other annotation, the batches are all that prints.
      ExprText names(cases().catalog(), *program);
      text += program->name + "\n" +
              to_text(names, {{Loop{.source = found->source, .batches = found->batches}}}, 2);
    });
  }
  const std::string file = TIDEPOOL_SOURCE_DIR "/tests/interpreter/batches.txt";
  if (std::getenv("TIDEPOOL_RECORD") != nullptr) REQUIRE(write_file(file, text).ok());
  CHECK(text == *compiler::read_source(file));
}

TEST_CASE("what depends on no other row runs wholly in batches") {
  for (const char* name : {"branch", "wound"}) CHECK(batches_of(name).by_row.empty());
  CHECK(has<Group>(batches_of("by_team").ahead));
  CHECK(has<Expand>(batches_of("paired", 1).ahead));
  CHECK(batches_of("strongest").starts_small);
  CHECK(batches_of("divide").progress);
}

TEST_CASE("a store that another row may see stays in order") {
  for (const char* name :
       {"copy_target", "two_float_sums", "number_wounded", "regroup", "pick_slot", "move_and_search"}) {
    CAPTURE(std::string(name));
    CHECK(batches_of(name).after.empty());
  }
}

TEST_CASE("a loop that may end early, or that stores to its own row, makes no pairs") {
  CHECK(batches_of("first_pairs", 1).starts_small);
  CHECK(!has<Expand>(batches_of("first_pairs", 1).ahead));
  CHECK(!has<Expand>(batches_of("rally").ahead));
}

TEST_CASE("some loops are refused outright") {
  const auto reason = [](std::string_view name, std::size_t position) {
    REQUIRE(loop_of(name, position).not_batched);
    return loop_of(name, position).not_batched->reason;
  };
  CHECK(reason("number_all", 0) == Refusal::Reason::all_by_row);
  CHECK(reason("logged", 0) == Refusal::Reason::rows_not_listed);
  CHECK(reason("promote", 1) == Refusal::Reason::changes_save);
}

TEST_CASE("the verifier checks the steps of a batch") {
  Program broken = cases().systems[0].program;
  std::shared_ptr<Batches>& plan = driver_of(broken)->batches;
  plan = std::make_shared<Batches>(*plan);
  plan->ahead.erase(plan->ahead.begin());
  CHECK(verify(cases().catalog(), broken).message().find("out of scope") != std::string::npos);
}

}  // namespace
}  // namespace tidepool::loop
