// The report and the trace of an open database.
#include "src/runtime/report/world_report.h"

#include <bit>

#include "src/base/files.h"
#include "src/runtime/report/markup.h"
#include "src/runtime/report/page.h"
#include "src/runtime/report/timeline.h"
#include "src/runtime/scheduler/frame_runner.h"
#include "tidepool/database.h"
#include "tidepool/detail/concat.h"

namespace tidepool::report {
namespace {

using detail::concat;

// The share of the slots that a scan passes over which hold an enabled row.
std::string occupancy_of(const detail::Table& table) {
  double slots = 0;
  for (const detail::Chunk* chunk : table.chunks())
    slots += std::popcount(chunk->summary) * detail::kWordRows;
  return slots == 0 ? "" : fixed(100.0 * table.size() / slots, 1) + "%";
}

std::string memory_row(std::string_view name, std::string_view kind, std::string_view rows,
                       std::string_view occupancy, std::size_t bytes) {
  return concat("<tr><td>", html_text(name), "<td>", kind, "<td>", rows, "<td>", occupancy, "<td>",
                fixed(static_cast<double>(bytes) / 1024, 1), "\n");
}

}  // namespace

std::string tables_section(const Database& database) {
  constexpr std::array kKinds = {"persistent", "ephemeral", "event", "singleton"};
  const MemoryReport memory = database.memory_report();
  std::string text = "<h2>Tables</h2>\n<table><tr><th>Name<th>Kind<th>Rows<th>Occupancy<th>KiB\n";
  for (TableIndex index = 0; index < memory.tables.size(); ++index) {
    const MemoryReport::Part& table = memory.tables[index];
    const TableKind kind = database.catalog().tables[index].kind;
    text += memory_row(table.name, kKinds[static_cast<std::size_t>(kind)], concat(table.rows),
                       kind == TableKind::ephemeral ? occupancy_of(database.world().table(index)) : "",
                       table.bytes);
  }
  for (const MemoryReport::Part& domain : memory.domains)
    text += memory_row(domain.name, "entity ids", concat(domain.rows), "", domain.bytes);
  return concat(text, memory_row("Effects and scratch", "", "", "", memory.other_bytes),
                memory_row("In all", "", "", "", memory.bytes), "</table>\n",
                R"(<p class="quiet">Occupancy is how full the runs of 64 ids that a scan visits are.</p>)",
                "\n");
}

std::string schedule_section(const Database& database) {
  const Catalog& catalog = database.catalog();
  const detail::Schedule& schedule = database.world().runner().schedule();
  std::string text = graph_legend();
  for (std::size_t position = 0; position < kPhaseCount; ++position) {
    const auto phase = static_cast<Phase>(position);
    const detail::PhaseOrder order = detail::order_phase(catalog, schedule.infos(), phase);
    if (order.order.empty()) continue;
    const std::vector<std::string> explanations = schedule.explain_systems(order);
    std::vector<GraphNode> nodes;
    std::string details;
    for (const detail::SystemIndex system : order.order) {
      const std::string& explanation = explanations[nodes.size()];
      const std::size_t heading = explanation.find('\n');
      details += concat(R"(<details><summary class="line" style="--share: 0"><b>)",
                        html_text(explanation.substr(0, heading)), "</b></summary><pre>",
                        html_text(explanation.substr(heading + 1)), "</pre></details>\n");
      nodes.push_back({schedule.info(system).name});
      for (const detail::OrderEdge& edge : order.edges) {
        if (edge.second != system) continue;
        nodes.back().after.push_back({schedule.info(edge.first).name,
                                      concat(edge.reason, edge.conflict.empty() ? "" : "; ", edge.conflict),
                                      !edge.conflict.empty()});
      }
    }
    text += concat("<h2>", to_string(phase), "</h2>\n", phase_graph(nodes), details);
  }
  return text;
}

std::string world_sections(const Database& database) {
  const detail::FrameRunner& runner = database.world().runner();
  return timeline_as_html(runner.log(), runner.last_report()) + tables_section(database);
}

}  // namespace tidepool::report

namespace tidepool {

Status write_report(const Database& database, const std::string& path) {
  TIDEPOOL_TRY(database.world().check_open("write a report"));
  return write_file(path, report::page("Tidepool report", report::world_sections(database) +
                                                              report::schedule_section(database)));
}

Status write_trace(const Database& database, const std::string& path) {
  TIDEPOOL_TRY(database.world().check_open("write a trace"));
  const detail::FrameRunner& runner = database.world().runner();
  return write_file(path, report::timeline_as_trace(runner.log(), runner.last_report()));
}

}  // namespace tidepool
