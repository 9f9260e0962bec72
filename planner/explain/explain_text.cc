// Prints an explanation as an indented tree.
#include <algorithm>
#include <cmath>

#include "planner/explain/explain.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/detail/text.h"

namespace tidepool::planner {
namespace {

// Box-drawing characters in UTF-8, whatever a compiler takes the encoding of this file to be.
constexpr const char* kStem = "\xE2\x94\x82";
constexpr const char* kBranch = "\xE2\x94\x9C\xE2\x94\x80 ";
constexpr const char* kLastBranch = "\xE2\x94\x94\xE2\x94\x80 ";

using detail::concat;

// Figures line up in one column, unless that would push them past this one.
constexpr std::size_t kWidestLabel = 84;
constexpr std::size_t kRowsWidth = 13;
constexpr std::size_t kEstimatesWidth = 26;
constexpr double kBadEstimate = 10;

struct Line {
  std::string label;
  std::string figures;
};

std::size_t width_of(const std::string& text) {
  return static_cast<std::size_t>(detail::op::character_count(text));
}

std::string padded(const std::string& text, std::size_t width) {
  return text + std::string(width - std::min(width, width_of(text)), ' ');
}

void add_lines(const Explanation& node, bool why, const std::string& branch, const std::string& indent,
               std::vector<Line>& lines) {
  Line line{concat(branch, label_of(node), node.store.empty() ? "" : concat("  [", node.store, "]"))};
  if (node.rows && node.cost)
    line.figures = concat(padded("rows " + rounded(*node.rows), kRowsWidth), "cost ", rounded(*node.cost));
  if (node.actual) line.figures = padded(line.figures, kEstimatesWidth) + to_text(*node.actual);
  if (const std::string error = misjudgement(node); !error.empty()) line.figures += "  ! " + error;
  lines.push_back(std::move(line));
  const std::string margin = concat(indent, node.children.empty() ? " " : kStem, "    ");
  for (const Predecessor& predecessor : node.after) lines.push_back({margin + to_text(predecessor)});
  for (const std::string& note : node.notes) lines.push_back({margin + note});
  for (std::size_t i = 0; why && i < node.rejected.size(); ++i)
    lines.push_back({margin + to_text(node.rejected[i])});
  for (const Explanation& child : node.children) {
    const bool is_last = &child == &node.children.back();
    add_lines(child, why, indent + (is_last ? kLastBranch : kBranch),
              concat(indent, is_last ? " " : kStem, "  "), lines);
  }
}

}  // namespace

std::string rounded(double count) {
  if (count < 0.1) return count == 0 ? "0" : "<0.1";
  for (const std::string_view unit : {"", "k", "M", "G", "T"}) {
    if (count < 999.5)
      return concat(format_float(count < 10 ? std::round(count * 10) / 10 : std::round(count)), unit);
    count /= 1000;
  }
  return ">999T";
}

std::string to_text(const Rejected& rejected) {
  return concat("rejected ", rejected.op, rejected.detail.empty() ? "" : " ", rejected.detail, ": cost ",
                rounded(rejected.cost));
}

std::string to_text(const Advice& advice) {
  return concat("advice: in ", advice.table, ", ", advice.action, " `", advice.text, "`: cost ",
                rounded(advice.cost_after), " instead of ", rounded(advice.cost_before),
                advice.caveat.empty() ? "" : "; but ", advice.caveat);
}

std::string to_text(const Predecessor& predecessor) {
  return concat("after ", predecessor.system, ": ", predecessor.constraint,
                predecessor.conflict.empty() ? "" : "; ", predecessor.conflict);
}

std::string to_text(const Actual& actual) {
  if (actual.runs == 0) return "never ran";
  const double time = actual.microseconds;
  return concat("actual ", rounded(static_cast<double>(actual.rows)),
                actual.runs > 1 ? concat(" in ", rounded(static_cast<double>(actual.runs)), " runs") : "",
                ", ",
                time < 999.5     ? rounded(time) + " us"
                : time < 999'500 ? rounded(time / 1e3) + " ms"
                                 : rounded(time / 1e6) + " s");
}

std::string label_of(const Explanation& node) {
  return concat(node.op, node.table.empty() ? "" : " ", node.table, node.detail.empty() ? "" : " ",
                node.detail);
}

std::string misjudgement(const Explanation& node) {
  if (!node.meter || !node.rows || !node.actual || node.actual->runs == 0) return "";
  const auto runs = static_cast<double>(node.actual->runs);
  const double ratio =
      std::max(1.0, static_cast<double>(node.actual->rows)) / std::max(1.0, *node.rows * runs);
  if (ratio >= kBadEstimate) return concat("estimate ", rounded(ratio), "x too low");
  return node.actual->saw_all && ratio * kBadEstimate <= 1
             ? concat("estimate ", rounded(1 / ratio), "x too high")
             : "";
}

std::string to_text(const Explanation& explanation, bool why) {
  std::vector<Line> lines;
  add_lines(explanation, why, "", "", lines);
  std::size_t width = 0;
  for (const Line& line : lines) {
    if (!line.figures.empty() && width_of(line.label) <= kWidestLabel)
      width = std::max(width, width_of(line.label));
  }
  std::string text;
  for (const Line& line : lines) {
    text += concat(line.figures.empty() ? line.label : concat(padded(line.label, width), "   ", line.figures),
                   "\n");
  }
  for (std::size_t i = 0; why && i < explanation.advice.size(); ++i)
    text += to_text(explanation.advice[i]) + "\n";
  return text;
}

}  // namespace tidepool::planner
