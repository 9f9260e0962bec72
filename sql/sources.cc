// Every statement of a program is located, so that takes a search and no walk along the line.
#include "sql/sources.h"

#include <algorithm>

#include "sql/excerpt.h"
#include "sql/parse/lexer.h"

namespace tidepool::sql {

std::uint32_t Sources::add(std::string name, std::string text, std::uint32_t first_line) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  File& file = files_.emplace_back(File{std::move(name), std::move(text), first_line});
  for (std::size_t at = 0; (at = next_line_start(file.text, at)) != std::string::npos;)
    file.line_starts.push_back(static_cast<std::uint32_t>(at));
  const auto is_wide = [](char byte) { return (byte & 0x80) != 0; };
  for (auto end = file.text.begin(); end != file.text.end();) {
    const auto begin = std::find_if(end, file.text.end(), is_wide);
    end = std::find_if_not(begin, file.text.end(), is_wide);
    const std::string_view run(begin, end);
    file.wide_runs.push_back(
        {static_cast<std::uint32_t>(end - file.text.begin()),
         static_cast<std::uint32_t>(file.wide_runs.back().surplus + run.size() - count_characters(run))});
  }
  return size() - 1;
}

std::size_t Sources::File::line_at(std::uint32_t offset) const {
  return std::ranges::upper_bound(line_starts, offset) - line_starts.begin() - 1;
}

std::string_view Sources::File::line(std::size_t position) const {
  const std::size_t end = position + 1 < line_starts.size() ? line_starts[position + 1] : text.size();
  const std::string_view whole =
      std::string_view(text).substr(line_starts[position], end - line_starts[position]);
  return whole.substr(0, whole.find_last_not_of(kLineEnds) + 1);
}

std::uint32_t Sources::File::characters_before(std::size_t offset) const {
  return static_cast<std::uint32_t>(offset) -
         std::ranges::upper_bound(wide_runs, offset, {}, &WideRun::end)[-1].surplus;
}

std::string_view Sources::text_of(Span span) const {
  if (span.file >= size() || span.begin > span.end || span.end > text(span.file).size()) return {};
  return text(span.file).substr(span.begin, span.end - span.begin);
}

Sources::Line Sources::line_of(Span span) const {
  if (span.file >= size()) return {};
  const File& file = files_[span.file];
  const std::size_t position = file.line_at(span.begin);
  const std::string_view line = file.line(position);
  return {.number = file.first_line + static_cast<std::uint32_t>(position),
          .text = line,
          .offset = std::min<std::size_t>(span.begin - file.line_starts[position], line.size())};
}

Location Sources::locate(Span span) const {
  if (span.file >= size()) return {};
  const File& file = files_[span.file];
  const Line line = line_of(span);
  const std::uint32_t start = file.line_starts[line.number - file.first_line];
  return {line.number, file.characters_before(start + line.offset) - file.characters_before(start) + 1};
}

std::string Sources::where(Span span) const {
  if (span.file >= size()) return "<unknown>";
  const Location location = locate(span);
  return detail::concat(name(span.file), ':', location.line, ':', location.column);
}

std::string Sources::comment_above(Span name) const {
  const Line own = line_of(name);
  if (text_of(name).empty() ||
      own.text.substr(0, own.offset).find_last_of("{}(;,=") != std::string_view::npos)
    return "";
  const File& file = files_[name.file];
  std::vector<std::string_view> lines;
  for (std::size_t position = own.number - file.first_line; position-- > 0;) {
    std::string_view line = file.line(position);
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
    if (!line.starts_with("///") || line.starts_with("////")) break;
    lines.push_back(line.substr(line.starts_with("/// ") ? 4 : 3));
  }
  std::ranges::reverse(lines);
  return join_text(lines, "\n");
}

}  // namespace tidepool::sql
