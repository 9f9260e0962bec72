// Routines are compared as loop programs, so an edit to a function shows in all that use it, and one to a
// comment in none.
#include "src/compiler/driver/compatibility.h"

#include <algorithm>

#include "sql/bind/schema/declarations.h"
#include "sql/bound_text.h"
#include "src/base/removals.h"
#include "src/compiler/ir/print.h"
#include "tidepool/detail/concat.h"

namespace tidepool::compiler {
namespace {

using detail::concat;

// The first of `wanted` that is not as in `built`, or the first of `built` that is gone.
template <class Info>
std::string find_difference(std::string_view noun, const std::string& prefix, const std::vector<Info>& built,
                            const std::vector<Info>& wanted, Additions additions) {
  const auto [was, is] = std::ranges::mismatch(built, wanted);
  if (was == built.end() && (is == wanted.end() || additions == Additions::allowed)) return "";
  const auto lacks = [](const std::vector<Info>& infos, const Info& info) {
    return std::ranges::count(infos, info.name, &Info::name) == 0;
  };
  if (was != built.end() && lacks(wanted, *was))
    return concat("the ", noun, " `", prefix, was->name, "` is gone");
  if (is == wanted.end()) return concat("the ", noun, " `", prefix, was->name, "` has changed");
  return concat("the ", noun, " `", prefix, is->name, lacks(built, *is) ? "` is new" : "` has changed");
}

std::string find_table_misfit(const Catalog& built, const sql::Schema& wanted, TableIndex index) {
  const TableInfo& table = wanted.catalog.tables[index];
  const bool is_declared = wanted.declarations->names.contains(table.name);
  if (index >= built.tables.size()) {
    return table.name.starts_with(detail::kSeenPrefix)
               ? "a system has begun to ask `changed` of a singleton, which takes a table"
               : concat("the table `", table.name, "` is new");
  }
  if (detail::serves_tracking(built, index) && !is_declared) return "";
  if (!is_declared) return concat("the table `", table.name, "` is gone");
  const TableInfo& before = built.tables[index];
  const std::string column =
      find_difference("column", table.name + ".", before.columns, table.columns, Additions::refused);
  return !column.empty() || table == before
             ? column
             : concat("the options, indexes or domain of `", table.name, "` have changed");
}

// Views and indexes hold what their code has given so far.
std::string find_stored_code_misfit(const Compilation& built, const Compilation& wanted) {
  for (const sql::View& view : built.schema.views) {
    const auto now = std::ranges::find(wanted.schema.views, view.table, &sql::View::table);
    if (sql::to_text(built.catalog(), view) != sql::to_text(wanted.catalog(), *now))
      return concat("the view `", view.name, "` has changed, or something that it uses");
  }
  for (const IndexFilter& filter : built.index_filters) {
    const auto is_same = [&](const IndexFilter& now) {
      return now.table == filter.table && now.index == filter.index &&
             loop::to_text(wanted.catalog(), now.program) == loop::to_text(built.catalog(), filter.program);
    };
    if (std::ranges::none_of(wanted.index_filters, is_same))
      return concat("something has changed that an index of `", built.catalog().tables[filter.table].name,
                    "` filters by");
  }
  return "";
}

std::vector<loop::SourceLocation> failure_locations(const Routine& routine) {
  std::vector<loop::SourceLocation> locations;
  const auto note = [&](const loop::Statement& statement) {
    if (loop::locates_failure(statement)) locations.push_back(statement.location);
  };
  loop::for_each_statement(routine.program.body, note);
  if (routine.condition) loop::for_each_statement(routine.condition->body, note);
  return locations;
}

}  // namespace

Declareds routines_of(const Compilation& compilation) {
  constexpr std::array kShapes = {"", ", one row", ", an optional row"};
  const Catalog& catalog = compilation.catalog();
  Declareds routines;
  for (const auto* kind : {&compilation.queries, &compilation.commands, &compilation.systems}) {
    for (std::size_t i = 0; i < kind->size(); ++i) {
      const Routine& routine = (*kind)[i];
      Declared& entry =
          routines[routine.program.name] = {&routine, i, loop::to_text(catalog, routine.program)};
      if (kind != &compilation.systems || !catalog.systems[i].phase)
        entry.signature =
            entry.code.substr(0, entry.code.find('\n')) + kShapes[static_cast<std::size_t>(routine.shape)];
      if (routine.condition) entry.code += loop::to_text(catalog, *routine.condition);
    }
  }
  return routines;
}

std::string find_misfit(const Compilation& built, const Compilation& wanted, Additions additions) {
  const Catalog& before = built.catalog();
  const Catalog& after = wanted.catalog();
  std::string misfit = find_difference("enum", "", before.enums, after.enums, additions);
  if (misfit.empty()) misfit = find_difference("struct", "", before.structs, after.structs, additions);
  const std::size_t tables = (additions == Additions::allowed ? before : after).tables.size();
  for (TableIndex table = 0; misfit.empty() && table < tables; ++table)
    misfit = find_table_misfit(before, wanted.schema, table);
  if (misfit.empty() && additions == Additions::refused)
    misfit = find_difference("domain", "", before.domains, after.domains, additions);
  return misfit.empty() ? find_stored_code_misfit(built, wanted) : misfit;
}

std::string find_missing_extern(const detail::Program& built, const Compilation& wanted) {
  if (!built.is_generated) return "";
  for (const loop::Extern& host : externs_of(wanted.schema)) {
    const std::string signature = host.signature(wanted.catalog());
    if (std::ranges::count(built.externs, signature, &detail::ExternCode::signature) == 0)
      return concat("the game was built without `extern fn ", signature, "`");
  }
  return "";
}

Status check_mods(const Compilation& game, const Compilation& modded) {
  if (const std::string misfit = find_misfit(game, modded, Additions::allowed); !misfit.empty()) {
    return {Code::incompatible,
            concat("with the mods ", misfit,
                   ", which a built game cannot take; have the mod add a table of its own, "
                   "with `extend domain` for the game's entities")};
  }
  std::set<std::string> declared;
  for (const loop::Extern& host : externs_of(game.schema)) declared.insert(host.signature(game.catalog()));
  for (const loop::Extern& host : externs_of(modded.schema)) {
    if (const std::string signature = host.signature(modded.catalog()); !declared.contains(signature)) {
      return {Code::incompatible, concat("the game has no `extern fn ", signature,
                                         "`; a mod can call only those that the game declares")};
    }
  }
  return {};
}

std::vector<detail::MovedLocation> find_moved_locations(const Catalog& host, const Declareds& built,
                                                        const Declareds& wanted) {
  std::vector<detail::MovedLocation> moved;
  for (const auto& [name, now] : wanted) {
    const auto before = built.find(name);
    if (before == built.end() || before->second.code != now.code) continue;
    const std::vector<loop::SourceLocation> places = failure_locations(*now.routine);
    const std::vector<loop::SourceLocation> spliced = failure_locations(*before->second.routine);
    for (std::size_t i = 0; i < std::min(places.size(), spliced.size()); ++i) {
      const SourceRun& run =
          *(std::ranges::upper_bound(host.source_runs, spliced[i].line, {}, &SourceRun::first_line) - 1);
      const loop::SourceLocation was{run.file, run.line + spliced[i].line - run.first_line,
                                     spliced[i].column};
      if (was.text() != places[i].text()) moved.push_back({was.text(), places[i].text()});
    }
  }
  return moved;
}

void keep_unchanged_code(const detail::Program& opened, const Declareds& built, const Declareds& wanted,
                         detail::Program& program) {
  // The interpreter's new code has the lines as they are now.
  if (!opened.is_generated) return;
  for (const auto& [name, now] : wanted) {
    const auto before = built.find(name);
    const bool is_same = before != built.end() && before->second.code == now.code;
    const loop::Program::Role role = now.routine->program.role;
    if (role == loop::Program::Role::command && is_same)
      program.commands[now.position] = opened.commands[before->second.position];
    if (role != loop::Program::Role::system) continue;
    detail::SystemCode& code = program.systems[now.position];
    if (is_same && before->second.signature == now.signature) {
      code = opened.systems[before->second.position];
    } else {
      code.explain.insert(0, "on the interpreter\n");
    }
  }
}

}  // namespace tidepool::compiler
