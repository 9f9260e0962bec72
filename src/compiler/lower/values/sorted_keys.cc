// The code is as long as the logarithm of the list.
#include "src/compiler/lower/values/sorted_keys.h"

#include <set>

#include "planner/logical/predicates.h"

namespace tidepool::lower {

SortedKeys::SortedKeys(Builder& out, std::span<const sql::Expr> items) : out_(out) {
  std::set<std::string_view> texts;
  std::set<std::int64_t> numbers;
  for (const sql::Expr& item : items) {
    const auto& value = planner::listed_constant(item)->value;
    if (const auto* text = std::get_if<std::string>(&value)) texts.insert(*text);
    if (const auto* number = std::get_if<std::int64_t>(&value)) numbers.insert(*number);
    if (const auto* number = std::get_if<std::uint64_t>(&value))
      numbers.insert(static_cast<std::int64_t>(*number));
  }
  size_ = std::ssize(texts) + std::ssize(numbers);
  std::vector<std::int64_t> table(numbers.begin(), numbers.end());
  if (!texts.empty()) {
    std::string joined;
    table.push_back(0);
    for (const std::string_view text : texts) table.push_back(std::ssize(joined += text));
    text_ = out.mutable_variable("keys", loop::text(joined));
  }
  numbers_ = out.mutable_variable("table", loop::text(std::string(reinterpret_cast<const char*>(table.data()),
                                                                  table.size() * sizeof(table[0]))));
}

Expr SortedKeys::number_at(const Expr& position) const {
  const Expr size = loop::int64(sizeof(std::int64_t));
  const Expr bits =
      loop::apply(Op::bits_at, Kind::uint64, {numbers_, loop::apply(Op::multiply, {position, size}), size});
  return loop::convert(bits, Kind::int64);
}

Expr SortedKeys::at(const Expr& position) const {
  Expr start = out_.bind(number_at(position), "key");
  if (!text_) return start;
  const Expr end = number_at(loop::apply(Op::add, {position, loop::int64(1)}));
  return out_.bind(loop::apply(Op::bytes_at, {text_, start, loop::apply(Op::subtract, {end, start})}), "key");
}

Expr SortedKeys::contains(const Expr& key) const {
  Expr first = loop::int64(0);
  for (std::int64_t count = size_; count > 1; count -= count / 2) {
    const Expr middle = out_.bind(loop::apply(Op::add, {first, loop::int64(count / 2)}), "middle");
    first = out_.bind(loop::select(compare(Op::less_equal, at(middle), key), middle, first), "first");
  }
  return compare(Op::equal, at(first), key);
}

}  // namespace tidepool::lower
