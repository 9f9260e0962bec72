// A plan or a schedule as one HTML page, with no script and nothing to fetch.
#include <algorithm>
#include <cmath>

#include "src/runtime/report/markup.h"
#include "src/runtime/report/page.h"
#include "src/runtime/report/world_report.h"
#include "tidepool/detail/concat.h"
#include "tools/cli/output.h"

namespace tidepool::cli {
namespace {

using detail::concat;
using planner::Explanation;
using report::html_text;

// Measured time if there is any, and otherwise estimated cost.
double weight_of(const Explanation& node) {
  if (node.actual) return node.actual->microseconds;
  double below = 0;
  for (std::size_t i = 0; !node.cost && i < node.children.size(); ++i) below += weight_of(node.children[i]);
  return node.cost.value_or(below);
}

int own_percent(const Explanation& node, double whole) {
  double own = weight_of(node);
  for (const Explanation& child : node.children)
    own -= child.role != Explanation::Role::alternative ? weight_of(child) : 0;
  return whole > 0 && std::isfinite(whole) ? static_cast<int>(std::clamp(100 * own / whole, 0.0, 100.0)) : 0;
}

std::string html_line(const Explanation& node) {
  std::string line =
      concat(R"(<span class="what"><b>)", html_text(node.op), "</b> <code>", html_text(node.table),
             node.table.empty() ? "" : " ", html_text(node.detail), "</code>");
  if (!node.store.empty()) line += concat(R"( <span class="quiet">)", html_text(node.store), "</span>");
  if (const std::string error = planner::misjudgement(node); !error.empty())
    line += concat(R"( <span class="bad">)", html_text(error), "</span>");
  line += "</span>";
  if (node.rows && node.cost) {
    line +=
        concat(R"(<span class="figure">rows )", html_text(planner::rounded(*node.rows)),
               R"(</span><span class="figure">cost )", html_text(planner::rounded(*node.cost)), "</span>");
  }
  if (node.actual)
    line += concat(R"(<span class="figure actual">)", html_text(planner::to_text(*node.actual)), "</span>");
  return line;
}

std::string html_step(const Explanation& node, bool why, double whole) {
  std::string inside;
  const auto add_note = [&](const std::string& note) {
    inside += concat(R"(<p class="note">)", html_text(note), "</p>\n");
  };
  for (const planner::Predecessor& earlier : node.after) add_note(planner::to_text(earlier));
  for (const std::string& note : node.notes) add_note(note);
  for (std::size_t i = 0; why && i < node.rejected.size(); ++i) add_note(planner::to_text(node.rejected[i]));
  for (const Explanation& child : node.children) inside += html_step(child, why, whole);
  const std::string line =
      concat(R"( class="line" style="--share: )", own_percent(node, whole), R"(e-2">)", html_line(node));
  if (inside.empty()) return concat(R"(<div class="step"><div)", line, "</div></div>\n");
  const bool is_open = node.system.empty() && node.role != Explanation::Role::alternative;
  return concat(R"(<details class="step")", is_open ? " open" : "", "><summary", line, "</summary>\n", inside,
                "</details>\n");
}

std::string phase_graph(const Explanation& phase) {
  std::vector<report::GraphNode> nodes;
  for (const Explanation& system : phase.children) {
    nodes.push_back({system.system});
    for (const planner::Predecessor& earlier : system.after)
      nodes.back().after.push_back({earlier.system, planner::to_text(earlier), !earlier.conflict.empty()});
  }
  return report::phase_graph(nodes);
}

std::string html_schedule(const Explanation& schedule, bool why) {
  std::string text = report::graph_legend();
  for (const Explanation& phase : schedule.children) {
    text += concat("<h2>", html_text(phase.detail), "</h2>\n", phase_graph(phase));
    for (const Explanation& system : phase.children) text += html_step(system, why, weight_of(system));
  }
  return text;
}

}  // namespace

std::string plan_as_html(const Explanation& plan, bool why, std::string_view title, const Database* world) {
  std::string body;
  for (const planner::Advice& advice : plan.advice) {
    body += concat(R"(<p class="advice">In )", html_text(advice.table), ", ", advice.action, " <code>",
                   html_text(advice.text), "</code> for a cost of ",
                   html_text(planner::rounded(advice.cost_after)), " instead of ",
                   html_text(planner::rounded(advice.cost_before)), advice.caveat.empty() ? "" : "; but ",
                   html_text(advice.caveat), ".</p>\n");
  }
  body += plan.role == Explanation::Role::schedule
              ? html_schedule(plan, why)
              : concat(html_step(plan, why, weight_of(plan)),
                       R"(<p class="quiet">The darker an operator, the larger its own share of the )",
                       plan.actual ? "time" : "cost", ".</p>\n");
  return report::page(title, world != nullptr ? body + report::world_sections(*world) : body);
}

}  // namespace tidepool::cli
