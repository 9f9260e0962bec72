// Collects diagnostics and prints them.
#include "sql/diagnostics.h"

#include <algorithm>
#include <utility>

#include "sql/excerpt.h"
#include "tidepool/detail/concat.h"

namespace tidepool::sql {
namespace {

using detail::concat;

constexpr std::string_view kRed = "\x1b[1;31m";
constexpr std::string_view kYellow = "\x1b[1;33m";
constexpr std::string_view kCyan = "\x1b[1;36m";
constexpr std::string_view kBold = "\x1b[1m";

bool comes_before(const Diagnostic& a, const Diagnostic& b) {
  return std::pair(a.span.file, a.span.begin) < std::pair(b.span.file, b.span.begin);
}

}  // namespace

void Diagnostics::report(Problem problem, Span span, std::string message, std::string help,
                         std::string note) {
  Diagnostic item{problem, span, std::move(message), std::move(help), std::move(note)};
  std::size_t& count = item.severity() == Severity::error ? error_count_ : warning_count_;
  if (++count > kMaxKept) return;
  items_.insert(std::upper_bound(items_.begin(), items_.end(), item, comes_before), std::move(item));
}

bool Diagnostics::check_limit(const Limit& limit, std::size_t count, Span span, std::string note) {
  if (count <= limit.most) return true;
  report(Problem::limit_exceeded, span, concat("this is past the limit of ", limit.most, ' ', limit.what), {},
         std::move(note));
  return false;
}

std::string Diagnostics::render_item(const Diagnostic& item, bool colour) const {
  const auto paint = [&](std::string_view style, std::string_view text) {
    return colour ? concat(style, text, "\x1b[0m") : std::string(text);
  };
  const bool is_error = item.severity() == Severity::error;
  const std::string_view style = is_error ? kRed : kYellow;
  const Sources::Line line = sources_->line_of(item.span);
  const Excerpt excerpt = make_excerpt(line.text, line.offset, line.offset + text_of(item.span).size());
  const std::string number = std::to_string(line.number);
  const std::string margin(number.size() + 2, ' ');

  std::string out = concat(paint(kBold, where(item.span)), ": ",
                           paint(style, concat(is_error ? "error" : "warning", '[', item.code(), ']')), ": ",
                           paint(kBold, printable(item.message)), '\n');
  if (item.span.file < sources_->size()) {
    out += concat(' ', number, " | ", excerpt.text, '\n');
    out += concat(margin, "| ", std::string(excerpt.indent, ' '),
                  paint(style, std::string(excerpt.width, '^')), '\n');
  }
  if (!item.note.empty()) out += concat(margin, "= ", paint(kCyan, "note"), ": ", printable(item.note), '\n');
  if (!item.help.empty()) out += concat(margin, "= ", paint(kCyan, "help"), ": ", printable(item.help), '\n');
  return out;
}

std::string Diagnostics::render(bool colour) const {
  std::string out;
  for (const Diagnostic& item : items_) out += render_item(item, colour);
  if (error_count_ > kMaxKept) out += concat("errors not shown: ", error_count_ - kMaxKept, '\n');
  return out;
}

}  // namespace tidepool::sql
