// Lays sheets over one another, fills in blank ids, and finds rows by id or by key.
#include "src/import/numbering.h"

#include <limits>

#include "src/base/content.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::sheets {

using detail::concat;

void Numbering::plan(std::span<RecordReader* const> sheets, std::span<const detail::HeldKey> held) {
  replaces_ = !sheets.empty() && detail::is_content(table_.shape().info);
  slot_of_row_.resize(sheets.size());
  for (std::uint32_t sheet = 0; sheet < sheets.size(); ++sheet)
    sheets[sheet]->each_identity([&](const Record& record) { add_row(sheet, record); });
  assign_ids(held);
}

// A row replaces one of an earlier sheet that has its key, or in a table with no key its id.
void Numbering::add_row(std::uint32_t sheet, const Record& record) {
  const auto fresh = static_cast<std::uint32_t>(slots_.size());
  std::uint32_t slot = fresh;
  if (record.key) {
    slot = slot_of_key_.try_emplace(*record.key, fresh).first->second;
  } else if (record.id && replaces_) {
    slot = slot_of_id_.try_emplace(*record.id, fresh).first->second;
  }
  if (slot == fresh || !replaces_ || slots_[slot].sheet == sheet) {
    slot = fresh;
    slots_.emplace_back();
  }
  Slot& row = slots_[slot];
  row = {record.id.value_or(row.id),
         row.has_id || record.id,
         false,
         sheet,
         static_cast<std::uint32_t>(record.position),
         static_cast<std::uint32_t>(record.place.line)};
  slot_of_row_[sheet].push_back(slot);
}

void Numbering::assign_ids(std::span<const detail::HeldKey> held) {
  assigns_ = !std::ranges::all_of(slots_, &Slot::has_id);
  if (!assigns_ && slot_of_row_.size() < 2 &&
      !detail::is_referred_to(table_.shape().catalog, table_.shape().index))
    return;
  slot_of_id_.clear();
  slot_of_id_.reserve(slots_.size());
  for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].has_id) slot_of_id_.emplace(slots_[slot].id, slot);
  }
  absl::flat_hash_map<std::int64_t, bool> reserved;
  for (const detail::HeldKey& row : held) {
    reserved[row.id] = true;
    const auto found = slot_of_key_.find(row.key);
    if (found == slot_of_key_.end() || slots_[found->second].has_id || slots_[found->second].is_pinned ||
        !slot_of_id_.emplace(row.id, found->second).second)
      continue;
    slots_[found->second].id = row.id;
    slots_[found->second].is_pinned = true;
  }
  std::int64_t last = replaces_ ? 0 : table_.highest_id();
  for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
    Slot& row = slots_[slot];
    if (row.has_id) last = std::max(last, row.id);
    while (!row.has_id && !row.is_pinned && last < std::numeric_limits<std::int64_t>::max()) {
      row.id = ++last;
      if (!reserved.contains(last) && slot_of_id_.emplace(last, slot).second) break;
    }
  }
}

Result<std::optional<std::int64_t>> Numbering::id_of(std::size_t sheet, const Record& record) const {
  const std::uint32_t slot = slot_of_row_[sheet][record.position];
  const Slot& row = slots_[slot];
  const TableInfo& info = table_.shape().info;
  if (record.key) {
    const std::uint32_t first = slot_of_key_.at(*record.key);
    if (first != slot && slots_[first].sheet == sheet) {
      return Status(Code::already_exists, concat("the key ", shown(*record.key), " is already on line ",
                                                 slots_[first].line, "; give each row its own"));
    }
  }
  if (row.sheet != sheet || row.position != record.position) return std::optional<std::int64_t>();
  if (const auto first = slot_of_id_.find(row.id);
      replaces_ && record.key && first != slot_of_id_.end() && slots_[first->second].sheet != sheet) {
    const auto other =
        std::ranges::find_if(slot_of_key_, [&](const auto& entry) { return entry.second == first->second; });
    if (other != slot_of_key_.end())
      return Status(Code::already_exists,
                    concat("the id ", row.id, " of ", shown(*record.key), " is that of ", shown(other->first),
                           " in another layer; give it its own, or leave it blank"));
  }
  const bool is_long = info.columns[*info.id_column].type.kind == TypeKind::int64;
  if (row.has_id || row.is_pinned ||
      (row.id > 0 && (is_long || row.id <= std::numeric_limits<std::int32_t>::max())))
    return std::optional(row.id);
  return Status(Code::overflow, concat(info.name, " has used its highest id; give each new row an id"));
}

Result<bool> Numbering::has(std::int64_t id) const {
  if (slot_of_id_.contains(id)) return true;
  return replaces_ ? Result<bool>(false) : table_.contains(id);
}

Result<std::optional<std::int64_t>> Numbering::find_key(std::string text) const {
  const detail::TableShape& shape = table_.shape();
  const ColumnIndex column = *detail::key_column(shape.info);
  const Type& type = shape.info.columns[column].type;
  std::vector<std::byte> cell(shape.cells[column].size);
  std::string spelled = text;
  if (!parse_scalar(shape.catalog, type, spelled, cell.data())) return std::optional<std::int64_t>();
  if (const auto found = slot_of_key_.find(format_value(shape.catalog, type, cell.data()));
      found != slot_of_key_.end())
    return std::optional(slots_[found->second].id);
  return replaces_ ? std::optional<std::int64_t>() : detail::find_by_key(table_, column, std::move(text));
}

Result<std::int64_t> Numbering::resolve(const Mention& mention) const {
  const TableInfo& info = table_.shape().info;
  const ColumnInfo& key = info.columns[*detail::key_column(info)];
  const std::string& id_name = info.columns[*info.id_column].name;
  // A number is an id, unless the schema says `@key`. Nobody knows the ids that this load assigns.
  const bool may_be_id =
      mention.number && mention.reference != Reference::key &&
      (mention.reference == Reference::id || !(info.key_column && assigns_ && key.type.is_integer()));
  if (mention.reference == Reference::id && !may_be_id)
    return Status(Code::invalid_argument, "expected an id");
  if (may_be_id && (mention.reference == Reference::id || !info.key_column)) return *mention.number;

  std::optional<std::int64_t> found;
  for (const std::string_view text : {mention.text, trimmed(mention.text)}) {
    if (found) break;
    TIDEPOOL_TRY_VALUE(
        id, find_key(key.type.is_integer() && mention.number ? concat(*mention.number) : std::string(text)));
    found = id;
  }
  const auto numbered = may_be_id ? slot_of_id_.find(*mention.number) : slot_of_id_.end();
  const bool is_assigned =
      info.key_column && numbered != slot_of_id_.end() && !slots_[numbered->second].has_id;
  if (!found && may_be_id && !is_assigned) return *mention.number;
  if (!found) {
    return Status(Code::not_found, concat("no row of ", info.name, " has that ", key.name,
                                          "; mend its spelling, or load that row in the same call"));
  }
  TIDEPOOL_TRY_VALUE(is_id_too, may_be_id && !assigns_ && *found != *mention.number ? has(*mention.number)
                                                                                    : Result<bool>(false));
  if (!is_id_too) return *found;
  return Status(
      Code::invalid_argument,
      concat("it is the ", id_name, " of one row of ", info.name, " and the ", key.name,
             " of another; say which by ending the heading in `.", id_name, "` or `.", key.name, "`"));
}

}  // namespace tidepool::sheets
