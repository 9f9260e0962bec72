// Prints an explanation as an indented tree.
#include <algorithm>
#include <cmath>

#include "planner/explain.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/detail/text.h"

namespace tidepool::planner {
namespace {

using detail::concat;

// Figures line up in one column, unless that would push them past this one.
constexpr std::size_t kWidestLabel = 84;
constexpr std::size_t kRowsWidth = 13;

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
  Line line{branch + node.op};
  for (const std::string& part : {node.table, node.detail}) line.label += part.empty() ? "" : " " + part;
  if (!node.store.empty()) line.label += concat("  [", node.store, "]");
  if (node.rows && node.cost)
    line.figures = concat(padded("rows " + rounded(*node.rows), kRowsWidth), "cost ", rounded(*node.cost));
  lines.push_back(std::move(line));
  for (std::size_t i = 0; why && i < node.rejected.size(); ++i) {
    lines.push_back({concat(indent, node.children.empty() ? " " : "│", "    ", to_text(node.rejected[i]))});
  }
  for (const Explanation& child : node.children) {
    const bool is_last = &child == &node.children.back();
    add_lines(child, why, indent + (is_last ? "└─ " : "├─ "), indent + (is_last ? "   " : "│  "), lines);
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
  return text;
}

}  // namespace tidepool::planner
