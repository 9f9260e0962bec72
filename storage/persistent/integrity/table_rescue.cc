// Inserts each row that still has the table's form, and keeps track of those that do not.
#include "storage/persistent/integrity/table_rescue.h"

#include <algorithm>

#include "src/base/strings.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

std::string describe_ids(IdRange ids) {
  const IdRange all;
  if (ids.first == ids.last) return concat(ids.first);
  if (ids.first == all.first) return concat("up to ", ids.last);
  return ids.last == all.last ? concat("from ", ids.first) : concat(ids.first, " to ", ids.last);
}

}  // namespace

Result<std::unique_ptr<TableRescue>> TableRescue::start(const Connection& target, const std::string& name,
                                                        const Catalog& catalog, const TableInfo* described) {
  std::unique_ptr<TableRescue> table(new TableRescue(target, name));
  TIDEPOOL_TRY_VALUE(columns, columns_of(target, name));
  // One that `sqlite3` added has no value in a record. With any other, no row fits.
  while (!columns.empty() && columns.back().is_generated) columns.pop_back();
  const auto key = std::ranges::find(columns, true, &DeclaredColumn::is_key);
  const bool key_is_id =
      std::ranges::count(columns, true, &DeclaredColumn::is_key) == 1 && same_name(*key->type, "INTEGER");
  table->id_column_ = key_is_id ? static_cast<std::size_t>(key - columns.begin()) : columns.size();
  if (described != nullptr) {
    table->shape_ = std::make_unique<TableShape>(catalog, *described);
    table->codec_ = std::make_unique<RowCodec>(*table->shape_);
    table->record_.resize(table->shape_->record_size);
    for (const SqlColumn& column : table->codec_->columns()) {
      const auto found = std::ranges::find_if(
          columns, [&](const DeclaredColumn& other) { return same_name(other.name, column.name); });
      table->places_.push_back(static_cast<std::size_t>(found - columns.begin()));
    }
  }
  table->columns_ = std::move(columns);
  return table;
}

Status TableRescue::copy_tree(TreeReader& reader, std::uint64_t root) {
  const auto copy = [&](std::int64_t id, std::span<SqlValue> values) {
    if (reader.row_ends_in_zeros()) doubtful_.push_back(id);
    return copy_row(id, values);
  };
  return reader.walk(root, copy, gaps_);
}

Status TableRescue::drop_doubtful_rows() {
  for (const std::int64_t id : doubtful_) {
    TIDEPOOL_TRY(
        target_.execute(concat("DELETE FROM ", codec_->table_sql(), " WHERE ", codec_->id_sql(), " = ", id)));
    refused_.push_back({id, id});
  }
  return {};
}

bool TableRescue::fits(std::int64_t id, std::span<SqlValue> values) {
  if (values.size() > columns_.size() || std::ranges::any_of(columns_, &DeclaredColumn::is_generated))
    return false;
  if (id_column_ < values.size()) {
    if (values[id_column_].kind != SqlValue::Kind::null) return false;
    values[id_column_] = SqlValue::integer(id);
  }
  if (!codec_) return true;
  ordered_.clear();
  for (const std::size_t place : places_) {
    if (place >= values.size()) return false;
    ordered_.push_back(values[place]);
  }
  return codec_->decode(codec_->all(), ordered_.data(), record_.data(), name_).ok();
}

bool TableRescue::could_have(std::int64_t id, std::span<SqlValue> values) {
  return values.size() == columns_.size() &&
         std::ranges::any_of(gaps_, [&](IdRange gap) { return gap.first <= id && id <= gap.last; }) &&
         fits(id, values);
}

Status TableRescue::copy_row(std::int64_t id, std::span<SqlValue> values) {
  if (!fits(id, values)) return refused_.push_back({id, id}), Status();
  Statement& insert = inserts_[values.size()];
  if (!insert) {
    const std::string names =
        join_first(values.size(), ", ", [&](std::size_t i) { return quoted_name(columns_[i].name); });
    const std::string places = join_text(std::string(values.size(), '?'), ", ");
    TIDEPOOL_TRY_VALUE(prepared, target_.prepare(concat("INSERT OR IGNORE INTO ", quoted_name(name_), " (",
                                                        names, ") VALUES (", places, ")")));
    insert = std::move(prepared);
  }
  const Status inserted = run_with(target_, insert, values);
  if (inserted.code() == Code::io || inserted.code() == Code::out_of_memory) return inserted;
  if (!inserted || sqlite3_changes(target_.handle()) == 0) refused_.push_back({id, id});
  return {};
}

std::string TableRescue::describe_loss() const {
  constexpr std::size_t kMostListed = 10;
  std::vector<IdRange> lost = gaps_;
  lost.insert(lost.end(), refused_.begin(), refused_.end());
  std::ranges::sort(lost, {}, &IdRange::first);
  std::vector<IdRange> merged;
  for (const IdRange ids : lost) {
    if (merged.empty() || (ids.first > merged.back().last && ids.first - 1 > merged.back().last))
      merged.push_back(ids);
    merged.back().last = std::max(merged.back().last, ids.last);
  }
  if (merged.empty()) return {};
  if (merged[0].first == IdRange().first && merged[0].last == IdRange().last)
    return "any of its rows may be lost";
  const std::string list =
      join_text(std::span(merged).first(std::min(merged.size(), kMostListed)), ", ", describe_ids);
  return concat(
      "rows are lost among the ids ", list,
      merged.size() > kMostListed ? concat(", and in ", merged.size() - kMostListed, " more places") : "");
}

}  // namespace tidepool::detail
