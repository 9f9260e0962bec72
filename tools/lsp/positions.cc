// A character takes two UTF-16 units exactly where it takes four bytes.
#include "tools/lsp/positions.h"

#include <algorithm>

#include "sql/parse/lexer.h"
#include "src/base/platform/system.h"

namespace tidepool::lsp {
namespace {

constexpr std::string_view kFileScheme = "file://";

// For the character that starts with this byte. None for a later byte of one.
std::uint32_t units_of(char byte) {
  const auto bits = static_cast<unsigned char>(byte);
  return (bits & 0xC0) == 0x80 ? 0 : bits >= 0xF0 ? 2 : 1;
}

Json position_of(const sql::Sources& sources, std::uint32_t file, std::uint32_t offset) {
  const sql::Sources::Line line = sources.line_of({file, offset, offset});
  std::uint32_t units = 0;
  for (const char byte : line.text.substr(0, line.offset)) units += units_of(byte);
  return {{"line", line.number - 1}, {"character", units}};
}

}  // namespace

std::string path_of_uri(const std::string& uri) {
  if (!uri.starts_with(kFileScheme)) return uri;
  std::string path;
  for (std::size_t at = kFileScheme.size(); at < uri.size(); ++at) {
    const std::optional<std::string> byte =
        uri[at] == '%' ? parse_hex(std::string_view(uri).substr(at + 1, 2)) : std::nullopt;
    path += byte.value_or(std::string(1, uri[at]));
    at += byte ? 2 : 0;
  }
  // A drive's letter follows a slash, and a server's name none.
  if (!path.starts_with('/')) path.insert(0, "//");
  if (detail::path_of(path.substr(1)).has_root_name() && path[1] != '/') path.erase(0, 1);
  return detail::text_of(detail::path_of(path).lexically_normal());
}

std::string uri_of_path(const std::string& path) {
  if (!detail::path_of(path).is_absolute()) return path;
  std::string uri =
      detail::concat(path.starts_with("//") ? "file:" : kFileScheme, path.starts_with('/') ? "" : "/");
  for (const char letter : path) {
    const bool is_plain =
        sql::is_word_character(letter) || std::string_view("/-.~").find(letter) != std::string_view::npos;
    uri += is_plain ? std::string(1, letter) : '%' + format_hex({&letter, 1});
  }
  return uri;
}

std::uint32_t offset_of(const sql::Sources& sources, std::uint32_t file, const Json& position) {
  const std::span<const std::uint32_t> starts = sources.line_starts(file);
  const auto number = position.at("line").get<std::size_t>();
  if (number >= starts.size()) return static_cast<std::uint32_t>(sources.text(file).size());
  const auto wanted = position.at("character").get<std::size_t>();
  std::uint32_t offset = starts[number];
  std::size_t units = 0;
  for (const char byte : sources.line_of({file, offset, offset}).text) {
    if (units_of(byte) != 0 && units >= wanted) break;
    units += units_of(byte);
    ++offset;
  }
  return offset;
}

Json range_of(const sql::Sources& sources, sql::Span span) {
  return {{"start", position_of(sources, span.file, span.begin)},
          {"end", position_of(sources, span.file, span.end)}};
}

Json location_of(const sql::Sources& sources, sql::Span span) {
  return {{"uri", uri_of_path(std::string(sources.name(span.file)))}, {"range", range_of(sources, span)}};
}

}  // namespace tidepool::lsp
