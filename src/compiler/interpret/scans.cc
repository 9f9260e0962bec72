// The steps that scan a table in memory, a word of 64 rows at a time.
#include <algorithm>
#include <bit>
#include <set>

#include "src/compiler/interpret/sieve.h"
#include "src/compiler/interpret/steps.h"
#include "tidepool/detail/slot_scan.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::interpret {
namespace {

bool is_run(detail::SlotWord word) {
  if (word.straight != detail::kNoSlot) return true;
  std::uint32_t differing = word.slots.size() != detail::kWordRows ? 1 : 0;
  for (std::uint32_t index = 0; index < word.slots.size(); ++index)
    differing |= word.slots[index] ^ (word.slots[0] + index);
  return differing == 0;
}

// The variables to which `block` adds one, if that is all it does.
std::vector<loop::VariableId> counters_of(const loop::Block& block) {
  std::vector<loop::VariableId> counters;
  for (const loop::Statement& statement : block) {
    const auto* assign = std::get_if<loop::Assign>(&statement.node);
    const std::optional<loop::Reduction> step =
        assign != nullptr ? loop::reduction_of(*assign) : std::nullopt;
    if (!step || !step->counts() || step->term->kind != loop::Kind::int64) return {};
    counters.push_back(step->variable);
  }
  return counters;
}

}  // namespace

struct StepCompiler::ScanBody {
  Sieve sieve;
  /// For each row that passes the sieve.
  Step rest;
  /// Or, where the rows are only counted, the variables that count them.
  std::vector<loop::VariableId> counters;
  bool drives = false;

  // `aim(index)` brings that row of the word into `machine`.
  template <class Aim>
  Flow operator()(Machine& machine, std::uint64_t rows, std::span<const std::uint32_t> scattered,
                  Aim aim) const {
    const auto count = static_cast<std::size_t>(std::popcount(rows));
    if (drives) machine.run->rows += count;
    if (spend(machine, count) != kNext) return kFailed;
    rows = sieve.narrow(machine, rows, scattered);
    for (const loop::VariableId counter : counters) machine.variables[counter].bits += std::popcount(rows);
    if (!counters.empty()) return kNext;
    for (const std::uint32_t index : detail::SetBits(rows)) {
      aim(index);
      if (const Flow flow = rest(machine); flow != kNext) return flow;
    }
    return kNext;
  }
};

StepCompiler::ScanBody StepCompiler::compile_scan_body(const loop::Loop& node,
                                                       const std::vector<loop::RowId>& rows) {
  const loop::VectorPlan filters = loop::plan_filters(catalog_, program_, node);
  std::vector<loop::Expr> untested;
  ScanBody body{.sieve = Sieve(terms_, rows, filters, untested), .drives = node.drives};
  const loop::Block& guarded = filters.rest != nullptr ? *filters.rest : node.body;
  if (untested.empty()) body.counters = counters_of(guarded);
  body.rest = compile(guarded);
  for (auto test = untested.rbegin(); test != untested.rend(); ++test) {
    body.rest = [&condition = terms_.compile(*test), then = std::move(body.rest)](Machine& machine) {
      return condition(machine).as<bool>() ? then(machine) : kNext;
    };
  }

  // Only the declarations that something other than the sieve reads are run for each row.
  std::set<std::uint64_t> read;
  const auto note = [&](const loop::Expr& expr) {
    loop::for_each_node(expr, [&](const loop::Node& part) {
      if (part.op == loop::Op::variable) read.insert(part.number);
    });
  };
  for (const loop::Expr& test : untested) note(test);
  if (!filters.declarations.empty())
    loop::for_each_statement(guarded,
                             [&](const loop::Statement& statement) { loop::for_each_expr(statement, note); });
  std::vector<Step> steps = {std::move(body.rest)};
  for (std::size_t i = filters.declarations.size(); i-- > 0;) {
    const loop::Declare& declaration = *filters.declarations[i];
    if (!read.contains(declaration.variable)) continue;
    note(declaration.value);
    steps.push_back(compile(declaration));
  }
  std::reverse(steps.begin(), steps.end());
  body.rest = in_turn(std::move(steps));
  return body;
}

Step StepCompiler::scan_chunks(const loop::Loop& node, const std::vector<loop::RowId>& own) {
  const loop::Node* mark = std::get<loop::Chunks>(node.source).mark.get();
  return [own, mark, &rows = program_.rows, body = compile_scan_body(node, own)](Machine& machine) {
    const auto table_of = [&](loop::RowId row) -> const detail::Table& {
      return machine.world->table(rows[row].source);
    };
    const detail::Slice slice = body.drives ? machine.run->slice : detail::Slice();
    for (const detail::Chunk* first : slice.chunks(table_of(own[0]).chunks())) {
      const detail::MarkPage* marks =
          mark == nullptr
              ? nullptr
              : &machine.world->table(static_cast<TableIndex>(mark->number))
                     .changes()
                     .page(mark->op == loop::Op::changed ? detail::Mark::changed : detail::Mark::added,
                           first->number);
      for (const std::uint32_t word :
           detail::SetBits((marks != nullptr ? marks->summary : first->used) & slice.words(*first))) {
        std::uint64_t bits = marks != nullptr ? marks->words[word] : ~std::uint64_t{0};
        for (const loop::RowId row : own) {
          const detail::Chunk& chunk = table_of(row).chunk(first->number);
          bits &= rows[row].including_disabled ? chunk.present[word] : chunk.visible[word];
        }
        if (bits == 0) continue;
        const std::uint32_t first_id = first->first_id() + word * detail::kWordRows;
        for (std::size_t i = 0; i < own.size() && !body.sieve.empty(); ++i)
          machine.rows[own[i]] = {table_of(own[i]).chunk(first->number).block(), word * detail::kWordRows,
                                  first_id};
        const Flow flow = body(machine, bits, {}, [&](std::uint32_t index) {
          for (const loop::RowId row : own) machine.rows[row] = table_of(row).at(first_id + index);
          if (body.drives) machine.driver_row = first_id + index;
        });
        if (flow != kNext) return flow;
      }
    }
    return kNext;
  };
}

Step StepCompiler::scan_saved(const loop::Loop& node, loop::RowId row) {
  return [row, source = program_.rows[row].source,
          &id = terms_.compile(loop::saved_id(catalog_, program_, row)),
          body = compile_scan_body(node, {row})](Machine& machine) {
    const detail::SavedTable& table = machine.world->saved(source);
    const detail::SlotWords words(table);
    Flow flow = kNext;
    for (std::size_t position = 0; flow == kNext && position < words.rows(); position += detail::kWordRows) {
      const detail::SlotWord word = words.at(position);
      const bool is_scattered = body.sieve.empty() || !is_run(word);
      machine.rows[row] = table.view().at(is_scattered ? 0 : word[0]);
      flow = body(machine, ~std::uint64_t{0} >> (detail::kWordRows - word.slots.size()),
                  word.slots.first(is_scattered ? word.slots.size() : 0), [&](std::uint32_t index) {
                    machine.rows[row].index = word[index];
                    if (body.drives) machine.driver_row = id(machine).as<std::int64_t>();
                  });
    }
    return flow;
  };
}

}  // namespace tidepool::interpret
