// Lays each frame's systems and boundaries end to end, in running order.
#include "src/runtime/report/timeline.h"

#include <algorithm>
#include <numeric>

#include "src/runtime/report/markup.h"
#include "tidepool/detail/concat.h"

namespace tidepool::report {
namespace {

using detail::concat;
using detail::FrameLog;

/// A system, or a phase's boundary.
struct Part {
  std::string_view name;
  Phase phase = Phase::update;
  /// In microseconds, for each frame of the log.
  std::vector<double> times = {};
};

double rank(std::vector<double> times, double share) {
  std::sort(times.begin(), times.end());
  return times[static_cast<std::size_t>(share * static_cast<double>(times.size() - 1))];
}

// Those that took any time.
std::vector<Part> parts_of(const FrameLog& log, const FrameReport& shape) {
  std::vector<Part> parts;
  for (const SystemReport& system : shape.systems) parts.push_back({system.name, system.phase});
  for (const BoundaryReport& boundary : shape.boundaries) parts.push_back({"(boundary)", boundary.phase});
  for (std::size_t frame = 0; frame < log.size(); ++frame) {
    for (std::size_t part = 0; part < parts.size(); ++part)
      parts[part].times.push_back(log[frame].nanoseconds[part] / 1000.0);
  }
  std::erase_if(parts, [](const Part& part) { return part.times.empty() || rank(part.times, 1) == 0; });
  std::stable_sort(parts.begin(), parts.end(),
                   [](const Part& a, const Part& b) { return a.phase < b.phase; });
  return parts;
}

std::vector<double> totals_of(const std::vector<Part>& parts, std::size_t frames) {
  std::vector<double> totals(frames);
  for (const Part& part : parts)
    std::transform(totals.begin(), totals.end(), part.times.begin(), totals.begin(), std::plus());
  return totals;
}

// The golden angle keeps neighbours apart, however many there are.
std::string colour_of(std::size_t part) {
  return concat("hsl(", (210 + part * 137) % 360, " 60% ", part % 2 == 0 ? 48 : 62, "%)");
}

std::string stacked_bars(const std::vector<Part>& parts, std::size_t frames, double top) {
  constexpr int kHeight = 1000;
  std::string svg =
      concat(R"(<svg class="timeline" preserveAspectRatio="none" shape-rendering="crispEdges" )",
             R"(viewBox="0 0 )", frames, " ", kHeight, "\">\n");
  std::vector<double> floors(frames, kHeight);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    svg += concat(R"(<path fill=")", colour_of(part), R"(" d=")");
    for (std::size_t frame = 0; frame < frames; ++frame) {
      const double floor = floors[frame];
      floors[frame] = std::max(0.0, floor - parts[part].times[frame] / top * kHeight);
      if (floors[frame] < floor)
        svg += concat("M", frame, " ", fixed(floor, 1), "h1V", fixed(floors[frame], 1), "h-1z");
    }
    svg += concat(R"("><title>)", html_text(parts[part].name), "</title></path>\n");
  }
  return svg + "</svg>\n";
}

std::string time_cells(const std::vector<double>& times, double whole) {
  return concat("<td>", fixed(rank(times, 0.5), 1), "<td>", fixed(rank(times, 1), 1), "<td>",
                fixed(100 * std::accumulate(times.begin(), times.end(), 0.0) / whole, 1), "%\n");
}

}  // namespace

std::string timeline_as_html(const FrameLog& log, const FrameReport& shape) {
  const std::vector<Part> parts = parts_of(log, shape);
  if (parts.empty()) return "";
  const std::vector<double> totals = totals_of(parts, log.size());
  // One long frame, such as the first, would otherwise flatten the rest.
  const double usual = rank(totals, 0.9);
  const double top = usual > 0 ? std::min(rank(totals, 1), 2 * usual) : rank(totals, 1);
  std::string text = concat("<h2>Frames</h2>\n", R"(<div class="axis">)", fixed(top, 1), " us",
                            top < rank(totals, 1) ? "; longer frames are cut off" : "", "</div>",
                            stacked_bars(parts, log.size(), top), R"(<div class="axis"><span>frame )",
                            log[0].frame, "</span><span>frame ", log[log.size() - 1].frame, "</span></div>\n",
                            "<table><tr><th>System<th>Phase<th>Median us<th>Longest us<th>Share\n");
  const double whole = std::accumulate(totals.begin(), totals.end(), 0.0);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    text += concat(R"(<tr><td><span class="key" style="background: )", colour_of(part), R"("></span>)",
                   html_text(parts[part].name), "<td>", to_string(parts[part].phase),
                   time_cells(parts[part].times, whole));
  }
  return concat(text, "<tr><td>The whole frame<td>", time_cells(totals, whole), "</table>\n");
}

std::string timeline_as_trace(const FrameLog& log, const FrameReport& shape) {
  const std::vector<Part> parts = parts_of(log, shape);
  std::string events;
  // Whole nanoseconds, so that rounding never has a span outlast its frame or overlap the next.
  const auto add = [&](std::string_view name, std::string_view category, std::int64_t start,
                       std::int64_t end) {
    events +=
        concat(events.empty() ? "\n" : ",\n", R"({"name": )", json_text(name), R"(, "cat": ")", category,
               R"(", "ph": "X", "pid": 1, "tid": 1, "ts": )", fixed(static_cast<double>(start) / 1000, 3),
               R"(, "dur": )", fixed(static_cast<double>(end - start) / 1000, 3), "}");
  };
  std::int64_t now = 0;
  for (std::size_t frame = 0; frame < log.size(); ++frame) {
    const auto length = [frame](const Part& part) {
      return static_cast<std::int64_t>(part.times[frame] * 1000);
    };
    now = std::max<std::int64_t>(now, std::chrono::nanoseconds(log[frame].start - log[0].start).count());
    std::int64_t end = now;
    for (const Part& part : parts) end += length(part);
    add(concat("frame ", log[frame].frame), "frame", now, end);
    for (const Part& part : parts) {
      if (length(part) > 0) add(part.name, to_string(part.phase), now, now + length(part));
      now += length(part);
    }
  }
  return concat(R"({"displayTimeUnit": "ns", "traceEvents": [)", events, "\n]}\n");
}

}  // namespace tidepool::report
