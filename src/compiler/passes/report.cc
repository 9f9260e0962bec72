// The words for a program's annotations.
#include "src/compiler/passes/report.h"

#include <algorithm>
#include <set>

#include "src/base/strings.h"
#include "src/compiler/passes/summary.h"

namespace tidepool::loop {
namespace {

// A pass that did not run left no reason.
std::string reason_text(const Catalog& catalog, const std::optional<Refusal>& refusal) {
  return describe(catalog, refusal.value_or(Refusal{Refusal::Reason::switched_off}));
}

bool sweeps_a_grid(const Program& program) {
  bool sweeps = false;
  for_each_loop(program.body, [&](const Loop& loop) { sweeps |= sweep_of(loop) != nullptr; });
  return sweeps;
}

}  // namespace

std::string describe_allocation(const Catalog& catalog, const Program& program) {
  // What may allocate in any run, and what only grows memory that is kept.
  std::set<std::string> always;
  std::set<std::string> kept;
  const Summary summary = summarise(catalog, program);
  for (const Action& action : summary.actions) {
    switch (action.kind) {
      case Action::Kind::find:
      case Action::Kind::scan:
      case Action::Kind::probe_index: {
        const Row& row = program.rows[action.row];
        if (row.of == Row::Of::table && catalog.tables[row.source].residency == Residency::disk)
          always.insert("SQLite reads " + catalog.tables[row.source].name);
        break;
      }
      case Action::Kind::save: always.insert("it writes " + catalog.tables[action.number].name); break;
      case Action::Kind::call: always.insert("it calls a command"); break;
      case Action::Kind::record:
        kept.insert(catalog.tables[action.number].kind == TableKind::event
                        ? "events"
                        : "recorded effects and their rows");
        break;
      case Action::Kind::store:
        if (summary.stores[action.number].is_guarded) kept.insert("an index");
        break;
      case Action::Kind::search_grid: kept.insert("a grid"); break;
      case Action::Kind::reset_buffer: kept.insert("working rows"); break;
      case Action::Kind::make_text: kept.insert("text"); break;
      default: break;
    }
  }
  if (!always.empty()) return "can allocate: " + join_text(always, ", ");
  return kept.empty() ? "never allocates" : "allocates only until warm, for " + join_text(kept, ", ");
}

std::string describe_scans(const Catalog& catalog, const Program& program) {
  std::vector<std::string> phrases;
  for_each_loop(program.body, [&](const Loop& loop) {
    if (!loop.vectors) return;
    const auto add_table = [&](RowId row) { return catalog.tables[program.rows[row].source].name; };
    const std::string phrase =
        (loop.vectors->form == Vectors::Form::whole ? "the whole scan of " : "the filter of ") +
        join_text(rows_of(loop), " and ", add_table);
    if (std::find(phrases.begin(), phrases.end(), phrase) == phrases.end()) phrases.push_back(phrase);
  });
  return phrases.empty() ? "" : "vectorised: " + join_text(phrases, ", ");
}

std::string describe_vectors(const Catalog& catalog, const Program& system) {
  const Loop* driver = nullptr;
  for_each_loop(system.body, [&](const Loop& loop) {
    if (driver == nullptr && loop.drives && std::holds_alternative<Chunks>(loop.source)) driver = &loop;
  });
  if (driver == nullptr) return "scalar: " + describe(catalog, {Refusal::Reason::driver_not_chunks});
  if (sweeps_a_grid(system)) return "sums over its grid vectorised, the rest scalar";
  const std::string where = std::get<Chunks>(driver->source).quiet_filter ? " where rows have changed" : "";
  if (!driver->vectors) return "scalar" + where + ": " + reason_text(catalog, driver->not_vectorised);
  if (!driver->vectors->tails.empty())
    return "vectorised, with a last branch scalar: " + reason_text(catalog, driver->not_vectorised);
  if (driver->vectors->form == Vectors::Form::whole) return "vectorised";
  if (!driver->vectors->pre_filters.empty()) return "lookups and tests vectorised, the rest scalar";
  return "filter vectorised" + where + ", the rest scalar: " + reason_text(catalog, driver->not_vectorised);
}

std::string describe_threads(const Catalog& catalog, const Program& system) {
  return system.sharing.threads == detail::Sharing::Threads::many
             ? "parallel"
             : "serial: " + reason_text(catalog, system.not_sliced);
}

std::string describe_unfused(const Catalog& catalog, const Program& system) {
  return system.sharing.may_fuse ? "" : reason_text(catalog, system.not_fused);
}

}  // namespace tidepool::loop
