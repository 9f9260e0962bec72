// Copies rows out of a running statement.
#include "src/compiler/driver/result_set.h"

#include "tidepool/detail/cells.h"

namespace tidepool::compiler {

using detail::TextCell;

ResultSet ResultSet::of_text(const Catalog& catalog, const std::vector<std::string>& names) {
  std::vector<loop::Column> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back({name, {.kind = TypeKind::string}});
  return ResultSet(loop::Record::of(catalog, std::move(columns)));
}

void ResultSet::add(const std::byte* record) {
  bytes_.insert(bytes_.end(), record, record + record_.size);
  std::byte* copy = bytes_.data() + size_++ * record_.size;
  for (std::size_t i = 0; i < record_.columns.size(); ++i) {
    if (!record_.columns[i].type.is_unbounded()) continue;
    std::byte* text = copy + record_.offsets[i];
    detail::store(text, TextCell::of(texts_.emplace_back(detail::load<TextCell>(text).view())));
  }
}

void ResultSet::add_text(const std::vector<std::string>& values) {
  std::vector<TextCell> cells;
  cells.reserve(values.size());
  for (const std::string& value : values) cells.push_back(TextCell::of(value));
  add(reinterpret_cast<const std::byte*>(cells.data()));
}

}  // namespace tidepool::compiler
