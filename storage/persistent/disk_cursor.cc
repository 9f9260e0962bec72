// Writes the SELECTs of a walk, decodes their rows, and merges in those that are withheld from the file.
#include "storage/persistent/disk_cursor.h"

#include <algorithm>
#include <limits>

#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::detail {
namespace {

// SQLite then passes every row that the language's comparison would. It takes NaN for the largest value, so
// it may pass more.
bool compares_alike(const Type& type, const KeyPart& value) {
  if (!type.is_scalar()) return false;
  if (const auto* real = value.as_real()) return type.is_float() && !std::isnan(*real);
  if (const auto* bytes = value.as_bytes())
    return type.kind == TypeKind::guid ? bytes->size() == sizeof(GuidBytes) : is_bytes(type.kind);
  return !type.is_float() && !is_bytes(type.kind);
}

}  // namespace

DiskCursor::DiskCursor(const StoredTable& table)
    : table_(table), codec_(table.codec()), record_(table.shape().record_size) {
  for (ColumnIndex column = 0; column < table.shape().cells.size(); ++column)
    cells_.push_back(table.shape().cell(record_.data(), column));
}

void DiskCursor::open(const std::int64_t* id, const KeyRange* range, const Pushdown* pushdown) {
  table_.store().hold_reads();
  status_ = table_.begin_reading();
  range_ = range != nullptr ? *range : KeyRange();
  index_ = range != nullptr ? &table_.shape().info.indexes[range->index] : nullptr;
  id_ = id != nullptr ? std::optional(*id) : std::nullopt;
  choose_columns(pushdown);
  if (id != nullptr) {
    const KeyPart key = *id;
    require(common_, table_.shape().id_column, "=", &key);
  }
  for (std::size_t i = 0; i < range_.equal.size(); ++i)
    require(common_, index_->columns[i], "=", &range_.equal[i]);
  if (pushdown != nullptr) add_conditions(*pushdown);
  common_bytes_ = argument_bytes_.size();
  if (!open_withheld()) add_segments({}, range_.equal.size(), range_.lower, range_.upper);
}

bool DiskCursor::open_withheld() {
  is_ahead_ = false;
  withheld_ = {};
  const ResidentRows* const rows = table_.withheld().copies();
  if (rows == nullptr) return false;
  if (id_) {
    const RowRef row = rows->view().find(*id_);
    if (!row) return false;
    table_.shape().read(row, record_.data());
    own_text();
    return is_ahead_ = true;
  }
  withheld_range_.restart();
  withheld_scan_.open(kNoSlot);
  if (index_ != nullptr) {
    withheld_range_.open(rows->index(range_.index), range_);
  } else {
    range_.descending ? rows->open_descending(withheld_range_) : rows->open(withheld_scan_);
  }
  withheld_ = next_withheld();
  return false;
}

RowRef DiskCursor::next_withheld() {
  const std::uint32_t slot = withheld_range_.may_have_more() ? withheld_range_.next() : withheld_scan_.next();
  return slot != kNoSlot ? table_.withheld().copies()->view().at(slot) : RowRef();
}

int DiskCursor::compare_keys(RowRef a, RowRef b, std::size_t columns) const {
  for (std::size_t part = 0; part < columns; ++part) {
    const ColumnIndex column = index_->columns[part];
    if (const int order = compare(table_.shape().key(a, column), table_.shape().key(b, column))) return order;
  }
  return 0;
}

bool DiskCursor::precedes(RowRef a, RowRef b) const {
  const int order = index_ != nullptr ? compare_keys(a, b, index_->columns.size()) : 0;
  return (order != 0 ? order < 0 : table_.shape().id(a) < table_.shape().id(b)) != range_.descending;
}

void DiskCursor::close() {
  end_segment();
  segments_.clear();
  common_.where.clear();
  common_.arguments.clear();
  argument_bytes_.clear();
  updated_text_.clear();
  id_.reset();
  table_.store().release_reads();
}

void DiskCursor::follow_update(const std::byte* record) {
  if (id_ != table_.shape().id(record)) return;
  std::memcpy(record_.data(), record, record_.size());
  own_text();
}

void DiskCursor::own_text() {
  const TableShape& shape = table_.shape();
  for (const ColumnIndex column : shape.text_columns)
    store(cells_[column], TextCell::of(updated_text_.emplace_back(shape.text(record_.data(), column))));
}

// A partial index's filter may read any column, and skip_group() reads the key.
void DiskCursor::choose_columns(const Pushdown* pushdown) {
  const bool needs_all = pushdown == nullptr || (index_ != nullptr && !index_->filter.empty());
  const auto is_needed = [&](ColumnIndex column) {
    const auto is_in = [&](const auto& list) {
      return std::find(list.begin(), list.end(), column) != list.end();
    };
    return needs_all || column == table_.shape().id_column || is_in(pushdown->columns) ||
           (index_ != nullptr && is_in(index_->columns));
  };
  positions_.clear();
  for (const std::uint32_t position : codec_.all()) {
    if (is_needed(codec_.columns()[position].column)) positions_.push_back(position);
  }
  values_.resize(positions_.size());
}

void DiskCursor::add_conditions(const Pushdown& pushdown) {
  range_.descending |= pushdown.descending;
  constexpr std::array<std::string_view, 5> kOperators = {"=", "<", "<=", ">", ">="};
  // Far below the depth to which SQLite lets an expression nest.
  constexpr std::size_t kMostConditions = 64;
  for (const Pushdown::Condition& condition :
       pushdown.conditions.first(std::min(pushdown.conditions.size(), kMostConditions))) {
    if (!compares_alike(table_.shape().info.columns[condition.column].type, condition.value)) continue;
    require(common_, condition.column, kOperators[static_cast<std::size_t>(condition.comparison)],
            &condition.value);
  }
}

void DiskCursor::require(Segment& segment, ColumnIndex column, std::string_view test, const KeyPart* value) {
  segment.where += concat(" AND ", codec_.key_sql(column), " ", test, value != nullptr ? " ?" : "");
  if (value == nullptr) return;
  ScalarText scratch;
  SqlValue& argument = segment.arguments.emplace_back(codec_.encode_key(column, *value, scratch));
  if (argument.has_bytes()) argument.bytes = argument_bytes_.emplace_back(argument.bytes);
}

// Queues, ahead of the rest, the rows of `segment` whose index column at `position` is within the bounds. No
// comparison holds for a null in SQL, so the nulls below an upper bound are a segment of their own.
void DiskCursor::add_segments(Segment segment, std::size_t position, KeyRange::Bound lower,
                              KeyRange::Bound upper) {
  if (lower.value == nullptr && upper.value == nullptr) return segments_.push_back(std::move(segment));
  const ColumnIndex column = index_->columns[position];
  const bool has_nulls = lower.value == nullptr && table_.shape().info.columns[column].type.nullable;
  Segment nulls = has_nulls ? segment : Segment();
  if (lower.value != nullptr) require(segment, column, lower.inclusive ? ">=" : ">", lower.value);
  if (upper.value != nullptr) require(segment, column, upper.inclusive ? "<=" : "<", upper.value);
  segments_.push_back(std::move(segment));
  if (!has_nulls) return;
  require(nulls, column, "IS NULL");
  ++nulls.fixed_columns;
  segments_.insert(segments_.end() - (range_.descending ? 1 : 0), std::move(nulls));
}

// Queues the rows that share the index columns before `position` with the current row, and pass it there.
void DiskCursor::add_segments_after_current(std::size_t position) {
  const auto current = [&](std::size_t at) -> std::optional<KeyPart> {
    const CellFormat& format = table_.shape().cells[index_->columns[at]];
    const std::byte* cell = table_.shape().cell(current_, index_->columns[at]);
    return format.is_null(cell) ? std::nullopt : std::optional(load_part(format.kind, cell));
  };
  Segment segment{.fixed_columns = position - range_.equal.size()};
  for (std::size_t at = range_.equal.size(); at < position; ++at) {
    const std::optional<KeyPart> key = current(at);
    require(segment, index_->columns[at], key ? "=" : "IS NULL", key ? &*key : nullptr);
  }
  const bool is_bounded = position == range_.equal.size();
  KeyRange::Bound lower = is_bounded ? range_.lower : KeyRange::Bound();
  KeyRange::Bound upper = is_bounded ? range_.upper : KeyRange::Bound();
  const std::optional<KeyPart> key = current(position);
  if (!key && range_.descending) return;
  const TypeKind kind = table_.shape().cells[index_->columns[position]].kind;
  constexpr GuidBytes kLowestGuid{};
  const KeyPart lowest = is_bytes(kind)
                             ? KeyPart(std::string_view(reinterpret_cast<const char*>(kLowestGuid.data()),
                                                        kind == TypeKind::guid ? sizeof(kLowestGuid) : 0))
                             : KeyPart(-std::numeric_limits<double>::infinity());
  (range_.descending ? upper : lower) = {key ? &*key : &lowest, !key};
  add_segments(std::move(segment), position, lower, upper);
}

void DiskCursor::skip_group(std::uint32_t columns) {
  while (withheld_ && compare_keys(withheld_, current_, columns) == 0) withheld_ = next_withheld();
  is_ahead_ = false;
  // The current row's text is SQLite's until the segment ends, so the new ones are made first.
  segments_.clear();
  argument_bytes_.resize(common_bytes_);
  for (std::size_t position = range_.equal.size(); position < columns; ++position)
    add_segments_after_current(position);
  end_segment();
}

std::string DiskCursor::select_sql(const Segment& segment) const {
  const std::string_view direction = range_.descending ? " DESC" : "";
  std::string sql =
      concat("SELECT ", codec_.names_sql(positions_), " FROM ", codec_.table_sql(),
             index_ != nullptr ? " INDEXED BY " + quoted_name(codec_.index_name(*index_)) : " NOT INDEXED",
             " WHERE 1", common_.where, segment.where, " ORDER BY ");
  const std::size_t fixed = range_.equal.size() + segment.fixed_columns;
  for (std::size_t i = fixed; index_ != nullptr && i < index_->columns.size(); ++i)
    sql += concat(codec_.key_sql(index_->columns[i]), direction, ", ");
  return sql.append(codec_.id_sql()).append(direction);
}

Status DiskCursor::start_segment() {
  const Segment segment = std::move(segments_.back());
  segments_.pop_back();
  sql_ = select_sql(segment);
  TIDEPOOL_TRY_VALUE(statement, table_.file()->borrow(sql_));
  statement_ = std::move(statement);
  int position = 0;
  for (const Segment* part : {static_cast<const Segment*>(&common_), &segment}) {
    for (const SqlValue& argument : part->arguments)
      TIDEPOOL_TRY(table_.file()->connection().check(statement_.bind(position++, argument)));
  }
  return {};
}

void DiskCursor::end_segment() {
  if (statement_) table_.file()->give_back(std::move(sql_), std::move(statement_));
}

Result<bool> DiskCursor::advance() {
  const Connection& connection = table_.file()->connection();
  while (statement_ || !segments_.empty()) {
    if (!statement_) TIDEPOOL_TRY(start_segment());
    TIDEPOOL_TRY_VALUE(has_row, connection.step(statement_));
    if (!has_row) {
      end_segment();
      continue;
    }
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = statement_.column(static_cast<int>(i));
    TIDEPOOL_TRY(codec_.decode(positions_, values_.data(), record_.data(), connection.name()));
    if (index_ == nullptr) return true;
    TIDEPOOL_TRY_VALUE(is_covered, table_.covers(range_.index, record_.data()));
    if (is_covered) return true;
  }
  return false;
}

RowRef DiskCursor::next() {
  if (!status_) return {};
  if (!is_ahead_) {
    Result<bool> found = advance();
    if (!found) return status_ = std::move(found).status(), RowRef();
    is_ahead_ = *found;
  }
  current_ = is_ahead_ ? RowRef{reinterpret_cast<std::byte*>(cells_.data())} : RowRef();
  if (withheld_ && (!current_ || precedes(withheld_, current_)))
    return current_ = std::exchange(withheld_, next_withheld());
  is_ahead_ = false;
  return current_;
}

}  // namespace tidepool::detail
