// The parts of an HTML report that the command line and a running game share.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::report {

/// A system in the graph of its phase.
struct GraphNode {
  struct Edge {
    /// A system that comes earlier in the list.
    std::string from;
    std::string reason;
    bool has_conflict = false;
  };
  std::string name;
  std::vector<Edge> after = {};
};

/// Comes once, before any phase_graph().
std::string graph_legend();
/// `systems` are in running order, and there is at least one.
std::string phase_graph(std::span<const GraphNode> systems);

/// What page() has for these parts.
std::string_view style_sheet();
/// A whole file, with no script and nothing to fetch. `body` is HTML.
std::string page(std::string_view title, std::string_view body);

}  // namespace tidepool::report
