// A plan or a schedule as one HTML page, with no script and nothing to fetch.
#include <algorithm>
#include <cmath>
#include <map>

#include "tidepool/detail/concat.h"
#include "tools/cli/output.h"

namespace tidepool::cli {
namespace {

using detail::concat;
using planner::Explanation;

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --quiet: #6b7280; --line: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; margin: 2rem auto; padding: 0 1rem; max-width: 76rem; }
h1 { font: 600 1.15rem ui-monospace, monospace; overflow-wrap: anywhere; }
h2 { font-size: 1rem; margin: 1.5rem 0 .4rem; }
code { font-family: ui-monospace, monospace; }
.step { margin-left: 1.1rem; border-left: 1px solid var(--line); }
main > .step { margin-left: 0; border-left: none; }
.line { display: flex; gap: .7rem; align-items: baseline; padding: .2rem .5rem; margin: 2px 0; border-radius: 4px;
        background: rgb(240 100 30 / calc(var(--share) * .55 + .04)); }
.line::before { content: ""; width: .7rem; flex: none; color: var(--quiet); }
summary { cursor: pointer; }
summary.line::before { content: "\25B8"; }
details[open] > summary.line::before { content: "\25BE"; }
.what { flex: 1; overflow-wrap: anywhere; }
.figure { flex: none; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; min-width: 5.5rem; }
.actual { min-width: 15rem; }
.quiet, .note { color: var(--quiet); }
.note { margin: 0 0 0 2rem; font-size: .88rem; }
.bad { color: #dc2626; font-weight: 600; }
.advice { padding: .5rem .8rem; border-left: 4px solid #16a34a; background: #16a34a1a; }
.advice code { user-select: all; font-weight: 600; }
.graph { overflow-x: auto; }
.graph rect { fill: #3b82f622; stroke: #3b82f6; }
.graph text { fill: currentColor; font: 13px ui-monospace, monospace; text-anchor: middle; }
.graph .edge { fill: none; stroke: var(--quiet); stroke-width: 1.5; marker-end: url(#arrow); }
.graph .free { stroke-dasharray: 4 3; }
)";

std::string html_text(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    const bool is_markup = letter == '<' || letter == '>' || letter == '&' || letter == '"' || letter == '\'';
    out += is_markup ? concat("&#", int{letter}, ";") : std::string(1, letter);
  }
  return out;
}

// Measured time if there is any, and otherwise estimated cost.
double weight_of(const Explanation& node) {
  if (node.actual) return node.actual->microseconds;
  double below = 0;
  for (std::size_t i = 0; !node.cost && i < node.children.size(); ++i) below += weight_of(node.children[i]);
  return node.cost.value_or(below);
}

int own_percent(const Explanation& node, double whole) {
  double own = weight_of(node);
  for (const Explanation& child : node.children) own -= child.op != "Alternative" ? weight_of(child) : 0;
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
  const bool is_open = node.system.empty() && node.op != "Alternative";
  return concat(R"(<details class="step")", is_open ? " open" : "", "><summary", line, "</summary>\n", inside,
                "</details>\n");
}

// Each system stands one column to the right of the last that it must follow.
std::string phase_graph(const Explanation& phase) {
  constexpr int kLetter = 8;
  constexpr int kGap = 44;
  constexpr int kBox = 28;
  constexpr int kPitch = 42;
  struct Place {
    int column = 0;
    int row = 0;
  };
  std::map<std::string, Place> places;
  std::vector<int> heights;
  int width = 0;
  for (const Explanation& system : phase.children) {
    int column = 0;
    for (const planner::Predecessor& earlier : system.after)
      column = std::max(column, places[earlier.system].column + 1);
    heights.resize(std::max<std::size_t>(heights.size(), column + 1));
    places[system.system] = {column, heights[column]++};
    width = std::max(width, kLetter * static_cast<int>(system.system.size() + 3));
  }
  const auto left = [&](const Place& place) { return 1 + place.column * (width + kGap); };
  const auto middle = [&](const Place& place) { return kPitch / 2 + kBox / 2 + place.row * kPitch; };
  std::string svg =
      concat(R"(<div class="graph"><svg width=")", std::ssize(heights) * (width + kGap), R"(" height=")",
             *std::max_element(heights.begin(), heights.end()) * kPitch + kBox / 2, "\">\n");
  for (const Explanation& system : phase.children) {
    const Place& to = places[system.system];
    for (const planner::Predecessor& earlier : system.after) {
      const Place& from = places[earlier.system];
      const int start = left(from) + width;
      // An edge that passes a column arches over it.
      const int lift = to.column - from.column > 1 ? kBox : 0;
      svg += concat(R"(<path class="edge)", earlier.conflict.empty() ? " free" : "", R"(" d="M)", start, " ",
                    middle(from), " C", start + kGap / 2, " ", middle(from) - lift, " ", left(to) - kGap / 2,
                    " ", middle(to) - lift, " ", left(to), " ", middle(to), R"("><title>)",
                    html_text(planner::to_text(earlier)), "</title></path>\n");
    }
    svg += concat(R"(<rect rx="4" x=")", left(to), R"(" y=")", middle(to) - kBox / 2, R"(" width=")", width,
                  R"(" height=")", kBox, R"("/><text x=")", left(to) + width / 2, R"(" y=")", middle(to) + 4,
                  "\">", html_text(system.system), "</text>\n");
  }
  return svg + "</svg></div>\n";
}

std::string html_schedule(const Explanation& schedule, bool why) {
  std::string text =
      R"(<svg width="0" height="0" style="position: absolute"><marker id="arrow" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">)"
      R"(<path d="M0 0 L6 3 L0 6z" fill="#6b7280"/></marker></svg>)"
      R"(<p class="quiet">A solid arrow orders two systems that touch the same data. A dashed one is only declared.</p>)"
      "\n";
  for (const Explanation& phase : schedule.children) {
    text += concat("<h2>", html_text(phase.detail), "</h2>\n", phase_graph(phase));
    for (const Explanation& system : phase.children) text += html_step(system, why, weight_of(system));
  }
  return text;
}

}  // namespace

std::string plan_as_html(const Explanation& plan, bool why, std::string_view title) {
  std::string body;
  for (const planner::Advice& advice : plan.advice) {
    body += concat(R"(<p class="advice">In )", html_text(advice.table), ", ", advice.action, " <code>",
                   html_text(advice.text), "</code> for a cost of ",
                   html_text(planner::rounded(advice.cost_after)), " instead of ",
                   html_text(planner::rounded(advice.cost_before)), advice.caveat.empty() ? "" : "; but ",
                   html_text(advice.caveat), ".</p>\n");
  }
  body += plan.op == "Schedule"
              ? html_schedule(plan, why)
              : concat(html_step(plan, why, weight_of(plan)),
                       R"(<p class="quiet">The darker an operator, the larger its own share of the )",
                       plan.actual ? "time" : "cost", ".</p>\n");
  return concat(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" "
      "content=\"width=device-width\">\n<title>",
      html_text(title), "</title>\n<style>", kStyle, "</style>\n<h1>", html_text(title), "</h1>\n<main>\n",
      body, "</main>\n</html>\n");
}

}  // namespace tidepool::cli
