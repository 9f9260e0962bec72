// Every index family, on keys of every sort, against a list that is sorted afresh for each question.
#include "storage/table/index.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <variant>

#include "storage/table/image.h"
#include "storage/table/table_shape.h"
#include "tests/support/checks.h"

namespace tidepool::detail {
namespace {

// The model's own idea of a value. A long double holds every 64-bit integer.
using Value = std::variant<std::monostate, long double, std::string>;

int order_of(const Value& a, const Value& b) {
  const auto is_nan = [](const Value& value) {
    return std::holds_alternative<long double>(value) && std::isnan(std::get<long double>(value));
  };
  if (is_nan(a) || is_nan(b)) return static_cast<int>(is_nan(a)) - static_cast<int>(is_nan(b));
  return a < b ? -1 : b < a ? 1 : 0;
}

int order_of(const std::vector<Value>& key, const std::vector<Value>& prefix) {
  for (std::size_t i = 0; i < prefix.size(); ++i) {
    if (const int order = order_of(key[i], prefix[i])) return order;
  }
  return 0;
}

struct Setting {
  IndexKind kind;
  std::vector<Type> types;
  IndexedRows::Numbering numbering = IndexedRows::Numbering::slots;
  std::uint32_t buckets = 0;
};

class IndexModel final : IndexedRows {
 public:
  IndexModel(const Setting& setting, std::uint32_t rows, std::uint32_t spread)
      : setting_(setting),
        table_(table_of(setting)),
        shape_(catalog_, table_),
        random_(rows + spread),
        spread_(spread),
        records_(std::size_t{rows} * shape_.record_size),
        keys_(rows),
        index_(Index::make(memory_, table_.indexes[0], *this)) {}

  // The share of linked rows swings, so that the tree grows and shrinks by whole levels.
  void run(int rounds) {
    for (std::uint32_t row = 0; row < keys_.size(); ++row)
      REQUIRE(index_->make_room(row_number(row), keys_.size()));
    const std::uint64_t allocations = memory_.allocations();
    for (int round = 0; round < rounds; ++round) {
      const unsigned wanted = std::array{95U, 50U, 2U, 100U, 0U}[round % 5];
      for (std::uint32_t step = 0; step < keys_.size(); ++step) {
        const auto row = static_cast<std::uint32_t>(round % 2 == 0 ? step : random_() % keys_.size());
        change(row, random_() % 100 < wanted);
      }
      check();
    }
    CHECK(memory_.allocations() == allocations);
    check_restore();
    check_bulk_load();
  }

 private:
  // Ids with gaps, so that they span several chunks.
  static constexpr std::uint32_t kRowStep = 7;
  static std::uint32_t row_number(std::uint32_t row) { return row * kRowStep; }

  static TableInfo table_of(const Setting& setting) {
    TableInfo table{.id_column = static_cast<ColumnIndex>(setting.types.size()),
                    .indexes = {{.kind = setting.kind, .buckets = setting.buckets}}};
    for (const Type& type : setting.types) {
      table.indexes[0].columns.push_back(static_cast<ColumnIndex>(table.columns.size()));
      table.columns.push_back({.type = type});
    }
    table.columns.push_back({.type = {TypeKind::int64}});
    return table;
  }

  Numbering numbering() const override { return setting_.numbering; }
  CellFormat format(ColumnIndex column) const override { return shape_.cells[column]; }
  const std::byte* cell(std::uint32_t row, ColumnIndex column) const override {
    return shape_.cell(&records_[std::size_t{row / kRowStep} * shape_.record_size], column);
  }
  std::int64_t id(std::uint32_t row) const override {
    return setting_.numbering == Numbering::slots ? -std::int64_t{row} : row;
  }

  Value any_value(const Type& type) {
    const std::uint64_t number = random_() % spread_;
    if (setting_.buckets != 0) return static_cast<long double>(number % setting_.buckets);
    if (type.is_text())
      return (number % 3 == 0 ? "a long prefix " : "") + std::to_string(number) +
             std::string(number % 2, '\0');
    const auto centred = static_cast<long double>(number) - spread_ / 2;  // NOLINT(bugprone-integer-division)
    if (type.is_float())
      return random_() % 20 == 0 ? std::array<long double, 4>{NAN, INFINITY, -INFINITY, -0.0L}[number % 4]
                                 : centred / 4;
    const int bits = 8 * kind_info(type.kind).size;
    const long double lowest = type.is_unsigned() ? 0 : -std::ldexp(1.0L, bits - 1);
    const long double highest = lowest + std::ldexp(1.0L, bits) - 1;
    return random_() % 20 == 0 ? (number % 2 == 0 ? lowest : highest) : std::clamp(centred, lowest, highest);
  }

  static KeyPart part_of(const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return std::string_view(*text);
    const long double number = std::get<long double>(value);
    if (!std::isfinite(number) || number != std::floor(number)) return static_cast<double>(number);
    return number < 0x1p63L ? KeyPart(static_cast<std::int64_t>(number))
                            : KeyPart(static_cast<std::uint64_t>(number));
  }

  void write(std::byte* cell, ColumnIndex column, const Value& value) const {
    const Type& type = setting_.types[column];
    if (type.nullable) store(cell + shape_.cells[column].presence, value.index() != 0);
    if (const auto* text = std::get_if<std::string>(&value))
      return store_inline_text(cell, type.length, *text);
    if (const auto* number = std::get_if<long double>(&value))
      with_number(type.kind, [&]<class T>(T) { store(cell, static_cast<T>(*number)); });
  }

  void change(std::uint32_t row, bool is_linked) {
    if (!keys_[row].empty()) index_->unlink(row_number(row));
    keys_[row].clear();
    for (ColumnIndex column = 0; is_linked && column < setting_.types.size(); ++column) {
      const Type& type = setting_.types[column];
      keys_[row].push_back(type.nullable && random_() % 8 == 0 ? Value() : any_value(type));
      write(shape_.cell(&records_[std::size_t{row} * shape_.record_size], column), column, keys_[row].back());
    }
    if (is_linked) index_->link(row_number(row));
  }

  const std::vector<Value>& key_of(std::uint32_t number) const { return keys_[number / kRowStep]; }

  std::vector<std::uint32_t> rows_by_id() const {
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < keys_.size(); ++row) {
      if (!keys_[row].empty()) rows.push_back(row_number(row));
    }
    std::ranges::sort(rows, {}, [&](std::uint32_t row) { return id(row); });
    return rows;
  }

  // Some are between two values of the type, or outside it.
  Value any_probe(const Type& type) {
    Value value = any_value(type);
    auto* const number = std::get_if<long double>(&value);
    if (number != nullptr && std::fabs(*number) < 1e9L && random_() % 6 == 0)
      *number += std::array{0.5L, 300.0L, -70000.0L}[random_() % 3];
    return value;
  }

  void check() {
    std::vector<std::uint32_t> sorted = rows_by_id();
    std::ranges::stable_sort(
        sorted, [&](std::uint32_t a, std::uint32_t b) { return order_of(key_of(a), key_of(b)) < 0; });
    for (int question = 0; question < 12; ++question) check_range(sorted);
    for (std::size_t at = 0; at < sorted.size(); at += sorted.size() / 8 + 1) {
      const std::vector<Value>& key = key_of(sorted[at]);
      const auto is_twin = [&](std::size_t other) {
        return other < sorted.size() && order_of(key_of(sorted[other]), key) == 0;
      };
      const bool has_null = std::ranges::any_of(key, [](const Value& value) { return value.index() == 0; });
      CHECK((index_->find_twin(sorted[at]) != kNoSlot) ==
            (!has_null && (is_twin(at - 1) || is_twin(at + 1))));
    }
  }

  void check_range(const std::vector<std::uint32_t>& sorted) {
    const std::size_t columns = setting_.types.size();
    const bool is_ordered = table_.indexes[0].is_sorted();
    std::vector<Value> equal(is_ordered ? random_() % (columns + 1) : columns);
    for (std::size_t i = 0; i < equal.size(); ++i) equal[i] = any_probe(setting_.types[i]);
    std::vector<KeyPart> parts(equal.size());
    std::ranges::transform(equal, parts.begin(), part_of);
    KeyRange range{.equal = parts, .descending = random_() % 2 == 0};

    std::array<std::vector<Value>, 2> ends = {equal, equal};
    std::array<KeyPart, 2> bounds;
    for (std::size_t side = 0; side < 2 && equal.size() < columns; ++side) {
      if (random_() % 3 == 0) continue;
      bounds[side] = part_of(ends[side].emplace_back(any_probe(setting_.types[equal.size()])));
      (side == 0 ? range.lower : range.upper) = {&bounds[side], random_() % 2 == 0};
    }
    std::vector<std::uint32_t> expected;
    std::ranges::copy_if(sorted, std::back_inserter(expected), [&](std::uint32_t row) {
      return order_of(key_of(row), ends[0]) >= (range.lower.inclusive ? 0 : 1) &&
             order_of(key_of(row), ends[1]) <= (range.upper.inclusive ? 0 : -1);
    });
    if (range.descending) std::ranges::reverse(expected);

    std::vector<std::uint32_t> found;
    for (const std::uint32_t row : IndexCursor(*index_, range)) found.push_back(row);
    REQUIRE(found == expected);
    REQUIRE(index_->count(range) == expected.size());
    if (is_ordered) check_groups(range, expected);
  }

  void check_groups(const KeyRange& range, std::vector<std::uint32_t> expected) {
    const auto columns = static_cast<std::uint32_t>(1 + random_() % setting_.types.size());
    const auto is_same_group = [&](std::uint32_t a, std::uint32_t b) {
      return order_of(key_of(a), {key_of(b).begin(), key_of(b).begin() + columns}) == 0;
    };
    expected.erase(std::unique(expected.begin(), expected.end(), is_same_group), expected.end());
    std::vector<std::uint32_t> found;
    IndexCursor cursor(*index_, range);
    for (std::uint32_t row; (row = cursor.next()) != kNoSlot; cursor.skip_group(*index_, columns))
      found.push_back(row);
    REQUIRE(found == expected);
  }

  std::size_t transfer(Image::Pass pass, std::vector<std::byte>& bytes) {
    Image image(pass, bytes.data(), memory_);
    index_->transfer(image);
    REQUIRE_OK(image.status());
    return image.size();
  }

  // Into a new index, and into one that has since grown.
  void check_restore() {
    for (std::uint32_t row = 0; row < keys_.size(); ++row) change(row, row % 3 != 0);
    std::vector<std::byte> bytes;
    bytes.resize(transfer(Image::Pass::measure, bytes));
    transfer(Image::Pass::save, bytes);
    for (const std::size_t reserved : {std::size_t{0}, 5 * keys_.size()}) {
      index_ = Index::make(memory_, table_.indexes[0], *this);
      REQUIRE((reserved == 0 || index_->reserve(reserved)));
      REQUIRE(transfer(Image::Pass::prepare, bytes) == bytes.size());
      transfer(Image::Pass::load, bytes);
      check();
    }
  }

  void check_bulk_load() {
    index_->clear();
    REQUIRE(index_->link_all(rows_by_id()));
    check();
  }

  Setting setting_;
  Catalog catalog_;
  TableInfo table_;
  TableShape shape_;
  std::mt19937_64 random_;
  std::uint32_t spread_;
  std::vector<std::byte> records_;
  /// Empty for a row that is not linked.
  std::vector<std::vector<Value>> keys_;
  Memory memory_;
  std::unique_ptr<Index> index_;
};

TEST_CASE("each index family agrees with a sorted list, and allocates only when asked for room") {
  using enum TypeKind;
  using Numbering = IndexedRows::Numbering;
  const Type text{.kind = inline_string, .length = 32};
  std::vector<Setting> settings = {{IndexKind::bucketed, {{uint8}}, Numbering::dense_ids, 5},
                                   {IndexKind::bucketed, {{int32}}, Numbering::dense_ids, 256},
                                   {IndexKind::bucketed, {{int64}}, Numbering::dense_ids, 1000},
                                   {IndexKind::bucketed, {{int16}}, Numbering::sparse_ids, 5}};
  for (const std::vector<Type>& types :
       std::initializer_list<std::vector<Type>>{{{int32}},
                                                {{uint64}},
                                                {{int64, true}},
                                                {{float32}},
                                                {{float64, true}},
                                                {text},
                                                {{int8, true}, {uint16}, {int32}},
                                                {{int32}, {uint32}},
                                                {{int64}, {int8}},
                                                {{uint8}, text.with_null()},
                                                {text, {int32}}}) {
    settings.push_back(
        {IndexKind::sorted_set, types, settings.size() % 4 == 0 ? Numbering::slots : Numbering::dense_ids});
    settings.push_back(
        {IndexKind::lookup, types, settings.size() % 4 == 1 ? Numbering::dense_ids : Numbering::slots});
  }
  const bool is_long = std::getenv("TIDEPOOL_LONG") != nullptr;
  for (std::size_t setting = 0; setting < settings.size(); ++setting) {
    CAPTURE(setting);
    for (const std::uint32_t spread : {6U, 3000U}) {
      CAPTURE(spread);
      IndexModel(settings[setting], is_long ? 60'000 : 1600, spread).run(is_long ? 10 : 5);
    }
  }
}

}  // namespace
}  // namespace tidepool::detail
