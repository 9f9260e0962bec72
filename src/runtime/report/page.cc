// The style sheet, and the graph of a phase.
#include "src/runtime/report/page.h"

#include <algorithm>
#include <map>

#include "src/runtime/report/markup.h"
#include "tidepool/detail/concat.h"

namespace tidepool::report {
namespace {

using detail::concat;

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
.timeline { width: 100%; height: 14rem; border-block: 1px solid var(--line); }
.axis { display: flex; justify-content: space-between; color: var(--quiet); font-size: .88rem; }
.key { display: inline-block; width: .8em; height: .8em; margin-right: .5em; border-radius: 2px; }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums; }
th, td { padding: .1rem 1.6rem .1rem 0; text-align: right; border-bottom: 1px solid var(--line); }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left; }
pre { margin: .2rem 0 .6rem 2rem; font-size: .85rem; overflow-x: auto; }
.graph rect { fill: #3b82f622; stroke: #3b82f6; }
.graph text { fill: currentColor; font: 13px ui-monospace, monospace; text-anchor: middle; }
.graph .edge { fill: none; stroke: var(--quiet); stroke-width: 1.5; marker-end: url(#arrow); }
.graph .free { stroke-dasharray: 4 3; }
)";

}  // namespace

std::string graph_legend() {
  return R"(<svg width="0" height="0" style="position: absolute"><marker id="arrow" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">)"
         R"(<path d="M0 0 L6 3 L0 6z" fill="#6b7280"/></marker></svg>)"
         R"(<p class="quiet">A solid arrow orders two systems that touch the same data. A dashed one is only declared.</p>)"
         "\n";
}

// Each system stands one column to the right of the last that it must follow.
std::string phase_graph(std::span<const GraphNode> systems) {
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
  for (const GraphNode& system : systems) {
    int column = 0;
    for (const GraphNode::Edge& earlier : system.after)
      column = std::max(column, places[earlier.from].column + 1);
    heights.resize(std::max<std::size_t>(heights.size(), column + 1));
    places[system.name] = {column, heights[column]++};
    width = std::max(width, kLetter * static_cast<int>(system.name.size() + 3));
  }
  const auto left = [&](const Place& place) { return 1 + place.column * (width + kGap); };
  const auto middle = [&](const Place& place) { return kPitch / 2 + kBox / 2 + place.row * kPitch; };
  std::string svg =
      concat(R"(<div class="graph"><svg width=")", std::ssize(heights) * (width + kGap), R"(" height=")",
             *std::max_element(heights.begin(), heights.end()) * kPitch + kBox / 2, "\">\n");
  for (const GraphNode& system : systems) {
    const Place& to = places[system.name];
    for (const GraphNode::Edge& earlier : system.after) {
      const Place& from = places[earlier.from];
      const int start = left(from) + width;
      // An edge that passes a column arches over it.
      const int lift = to.column - from.column > 1 ? kBox : 0;
      svg += concat(R"(<path class="edge)", earlier.has_conflict ? "" : " free", R"(" d="M)", start, " ",
                    middle(from), " C", start + kGap / 2, " ", middle(from) - lift, " ", left(to) - kGap / 2,
                    " ", middle(to) - lift, " ", left(to), " ", middle(to), R"("><title>)",
                    html_text(earlier.reason), "</title></path>\n");
    }
    svg += concat(R"(<rect rx="4" x=")", left(to), R"(" y=")", middle(to) - kBox / 2, R"(" width=")", width,
                  R"(" height=")", kBox, R"("/><text x=")", left(to) + width / 2, R"(" y=")", middle(to) + 4,
                  "\">", html_text(system.name), "</text>\n");
  }
  return svg + "</svg></div>\n";
}

std::string_view style_sheet() { return kStyle; }

std::string page(std::string_view title, std::string_view body) {
  return concat(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" "
      "content=\"width=device-width\">\n<title>",
      html_text(title), "</title>\n<style>", kStyle, "</style>\n<h1>", html_text(title), "</h1>\n<main>\n",
      body, "</main>\n</html>\n");
}

}  // namespace tidepool::report
