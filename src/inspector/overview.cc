// The schema, the state of the frame loop and its switches, and the parts of the report.
#include <array>

#include "src/base/removals.h"
#include "src/compiler/driver/live.h"
#include "src/inspector/requests.h"
#include "src/runtime/database/sampling.h"
#include "src/runtime/report/timeline.h"
#include "src/runtime/report/world_report.h"
#include "src/runtime/scheduler/frame_runner.h"

namespace tidepool::inspector {
namespace {

Json describe_table(const Catalog& catalog, const TableInfo& table) {
  constexpr std::array kKinds = {"persistent", "ephemeral", "event", "singleton"};
  const bool is_view = table.backing == Backing::view;
  Json columns = Json::array();
  for (const ColumnInfo& column : std::span(table.columns).first(table.columns.size() - (is_view ? 1 : 0))) {
    columns.push_back({{"name", column.name},
                       {"type", catalog.spell(column.type)},
                       {"sorts", column.type.is_scalar() && column.type.kind != TypeKind::handle}});
  }
  return {{"name", table.name},
          {"kind", is_view ? "view" : kKinds[static_cast<std::size_t>(table.kind)]},
          {"columns", std::move(columns)},
          {"axes", axes_of(catalog, table)}};
}

Result<Json> as_html(const Request& request, std::string (*section)(const Database&)) {
  std::string html;
  TIDEPOOL_TRY(request.mailbox.run([&](Database& database) { return html = section(database), Status(); }));
  return Json{{"html", html}};
}

}  // namespace

Result<Json> describe_schema(const Request& request) {
  TIDEPOOL_TRY_VALUE(compilation, request.compilation());
  const Catalog& catalog = compilation->catalog();
  Json tables = Json::array();
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    if (!detail::serves_tracking(catalog, table))
      tables.push_back(describe_table(catalog, catalog.tables[table]));
  }
  return Json{{"tables", std::move(tables)}, {"writable", request.options.allow_writes}};
}

Result<Json> describe_state(const Request& request) {
  Json state;
  TIDEPOOL_TRY(request.mailbox.run([&](Database& database) {
    const compiler::LiveCode& code = compiler::live_code(database);
    const auto& [frame, fault] = database.world().runner().last_fault();
    state = {{"fault", fault ? "" : detail::concat("In frame ", frame, ", ", fault.message())},
             {"frame", database.frame().time().frame},
             {"paused", database.frame().is_paused()},
             {"reloads", code.reloads},
             {"reloadError", code.last_reload.message()},
             {"rows", Json::object()},
             {"systems", Json::array()}};
    for (TableIndex table = 0; table < database.catalog().tables.size(); ++table)
      state["rows"][database.catalog().tables[table].name] = detail::row_count(database.world(), table);
    const detail::Schedule& schedule = database.world().runner().schedule();
    for (detail::SystemIndex system = 0; system < schedule.size(); ++system) {
      const SystemInfo& info = schedule.info(system);
      state["systems"].push_back({{"name", info.name},
                                  {"phase", info.phase ? to_string(*info.phase) : "on call"},
                                  {"enabled", schedule.entry(system).enabled}});
    }
    return Status();
  }));
  return state;
}

// The chart takes too long to draw between two frames, and the database may close meanwhile.
Result<Json> describe_frames(const Request& request) {
  detail::FrameLog log;
  FrameReport shape;
  std::deque<std::string> names;
  TIDEPOOL_TRY(request.mailbox.run([&](Database& database) {
    log = database.world().runner().log();
    shape = database.frame().last_report();
    for (SystemReport& system : shape.systems) system.name = names.emplace_back(system.name);
    return Status();
  }));
  return Json{{"html", report::timeline_as_html(log, shape)}};
}

Result<Json> describe_schedule(const Request& request) { return as_html(request, report::schedule_section); }
Result<Json> describe_memory(const Request& request) { return as_html(request, report::tables_section); }

Result<Json> control(const Request& request) {
  TIDEPOOL_TRY(request.check_may_write());
  const std::string action = request.text("action");
  const std::string system = request.body.value("system", "");
  TIDEPOOL_TRY(request.mailbox.run([&](Database& database) -> Status {
    if (action == "enable" || action == "disable")
      return database.frame().set_enabled(system, action == "enable");
    if (action != "pause" && action != "resume" && action != "step")
      return {Code::invalid_argument, "the actions are pause, resume, step, enable and disable"};
    action == "resume" ? database.frame().resume() : database.frame().pause();
    if (action == "step") request.mailbox.request_step();
    return {};
  }));
  return Json::object();
}

}  // namespace tidepool::inspector
