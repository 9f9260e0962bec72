// Asks a table's indexes random questions, and checks each answer against a list that is sorted afresh.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <variant>

#include "storage/table/index.h"
#include "storage/table/table_shape.h"
#include "tests/support/checks.h"
#include "tidepool/detail/grid.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

/// The model's own idea of a value. A long double holds every 64-bit integer.
using Value = std::variant<std::monostate, long double, std::string>;

struct ModelRow {
  /// By column.
  std::vector<Value> cells;
  bool is_enabled = true;
};
using ModelRows = std::map<std::int64_t, ModelRow>;

/// Draws values, of which about `spread` differ.
class Values {
 public:
  explicit Values(std::uint32_t spread) : random_(spread), spread_(spread) {}

  std::uint64_t below(std::uint64_t count) { return random_() % count; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }

  Value any(const Type& type) {
    const std::uint64_t number = below(spread_);
    if (type.is_text())
      return (number % 3 == 0 ? "a long prefix " : "") + std::to_string(number) +
             std::string(number % 2, '\0');
    const auto centred = static_cast<long double>(number) - spread_ / 2;  // NOLINT(bugprone-integer-division)
    if (type.is_float())
      return one_in(20) ? std::array<long double, 4>{NAN, INFINITY, -INFINITY, -0.0L}[number % 4]
                        : centred / 4;
    const int bits = 8 * kind_info(type.kind).size;
    const long double lowest = type.is_unsigned() ? 0 : -std::ldexp(1.0L, bits - 1);
    const long double highest = lowest + std::ldexp(1.0L, bits) - 1;
    return one_in(20) ? (number % 2 == 0 ? lowest : highest) : std::clamp(centred, lowest, highest);
  }

 private:
  std::mt19937_64 random_;
  std::uint32_t spread_;
};

class Oracle {
 public:
  Oracle(World& world, const TableShape& shape, const ModelRows& rows, Values& values)
      : world_(world), shape_(shape), info_(shape_.info), rows_(rows), values_(values) {}

  void check_all() {
    check_scans();
    for (std::uint32_t index = 0; index < info_.indexes.size(); ++index) {
      for (int question = 0; question < 2; ++question) check_index(index);
    }
    for (int question = 0; question < 4; ++question) check_grids();
  }

  void check_scans() {
    CAPTURE(info_.name);
    if (!is_saved()) {
      const Table& table = world_.table(shape_.index);
      const auto agrees = [&](const ModelRows::value_type& row) {
        return static_cast<bool>(table.find(static_cast<std::uint32_t>(row.first))) == row.second.is_enabled;
      };
      REQUIRE(table.size_including_disabled() == rows_.size());
      REQUIRE(std::ranges::all_of(rows_, agrees));
      return;
    }
    Ids expected = ids_where([](const ModelRow& /*row*/) { return true; });
    require_same(drain(SavedCursor(saved())), expected);
    std::ranges::reverse(expected);
    const Pushdown backwards{.descending = true};
    require_same(drain(SavedCursor(saved(), &backwards)), expected);
  }

  void check_index(std::uint32_t position) {
    const IndexInfo& index = info_.indexes[position];
    CAPTURE(info_.name + "." + index.name);
    // Half of the questions start from a key that is there.
    const ModelRow* const known = values_.one_in(2) ? any_row() : nullptr;
    const std::size_t columns = index.columns.size();
    std::vector<Value> equal(index.is_sorted() ? values_.below(columns + 1) : columns);
    for (std::size_t i = 0; i < equal.size(); ++i) equal[i] = any_probe(index.columns[i], known);
    std::vector<KeyPart> parts(equal.size());
    std::ranges::transform(equal, parts.begin(), part_of);
    KeyRange range{.index = position, .equal = parts, .descending = values_.one_in(2)};

    std::array<std::vector<Value>, 2> ends = {equal, equal};
    std::array<KeyPart, 2> bounds;
    for (std::size_t side = 0; side < 2 && equal.size() < columns; ++side) {
      if (values_.one_in(3)) continue;
      bounds[side] = part_of(ends[side].emplace_back(any_probe(index.columns[equal.size()], nullptr)));
      (side == 0 ? range.lower : range.upper) = {&bounds[side], values_.one_in(2)};
    }
    const std::optional<ColumnIndex> filtered = index.filter.empty() ? std::nullopt : info_.find_column("z");
    Ids expected = ids_where([&](const ModelRow& row) {
      if (filtered && std::get<long double>(row.cells[*filtered]) <= 0) return false;
      return order_of(index, row, ends[0]) >= (range.lower.inclusive ? 0 : 1) &&
             order_of(index, row, ends[1]) <= (range.upper.inclusive ? 0 : -1);
    });
    sort_by_key(index, expected);
    if (range.descending) std::ranges::reverse(expected);
    require_same(walk(range, 0), expected);
    if (!is_saved()) REQUIRE(world_.table(shape_.index).count_in_index(range) == expected.size());
    if (!index.is_sorted()) return;

    const auto grouped = static_cast<std::uint32_t>(1 + values_.below(columns));
    const auto is_same_group = [&](std::int64_t a, std::int64_t b) {
      return order_of(index, rows_.at(a), rows_.at(b), grouped) == 0;
    };
    expected.erase(std::unique(expected.begin(), expected.end(), is_same_group), expected.end());
    require_same(walk(range, grouped), expected);
  }

  /// A search may fail for want of memory, and must then leave the grid fit for the next.
  void check_grids() {
    for (std::uint32_t position = 0; position < info_.grids.size(); ++position) {
      const std::vector<GridInfo::Axis>& axes = info_.grids[position].axes;
      CAPTURE(info_.name + "." + info_.grids[position].name);
      const Box box = any_box(axes);
      Grid& grid = world_.grid(shape_.index, position);
      Buffer<std::uint32_t> numbers(world_.memory());
      if (!grid.refresh() || !grid.search(box, true, numbers)) {
        CHECK_FAILS(out_of_memory, info_.name, grid.out_of_memory());
        continue;
      }
      // A search may also give rows with a NaN, which its caller tests away.
      const auto is_inside = [&](const ModelRow& row, bool or_nan) {
        for (std::size_t axis = 0; axis < axes.size(); ++axis) {
          const auto value = std::get<long double>(row.cells[axes[axis].column]);
          if (std::isnan(value) ? !or_nan : value < box[2 * axis] || value > box[2 * axis + 1]) return false;
        }
        return true;
      };
      Ids found;
      for (const std::uint32_t number : numbers) {
        const std::int64_t id = is_saved() ? shape_.id(saved().view().at(number)) : number;
        if (is_inside(rows_.at(id), false) || !is_inside(rows_.at(id), true)) found.push_back(id);
      }
      require_same(found, ids_where([&](const ModelRow& row) { return is_inside(row, false); }));
    }
  }

 private:
  using Ids = std::vector<std::int64_t>;

  // It shows the first ids that differ, with 0 for the end of a list.
  static void require_same(const Ids& found, const Ids& expected) {
    const auto [ours, theirs] = std::ranges::mismatch(found, expected);
    REQUIRE((ours != found.end() ? *ours : 0) == (theirs != expected.end() ? *theirs : 0));
    REQUIRE(found.size() == expected.size());
  }

  bool is_saved() const { return info_.kind == TableKind::persistent; }
  const SavedTable& saved() const { return world_.saved(shape_.index); }

  // Nulls are first and NaN is last.
  static int order_of(const Value& a, const Value& b) {
    if (a.index() != b.index()) return a.index() < b.index() ? -1 : 1;
    if (const auto* text = std::get_if<std::string>(&a)) return text->compare(std::get<std::string>(b));
    if (a.index() == 0) return 0;
    const long double x = std::get<long double>(a);
    const long double y = std::get<long double>(b);
    return x < y ? -1 : y < x ? 1 : static_cast<int>(std::isnan(x)) - static_cast<int>(std::isnan(y));
  }
  static int order_of(const IndexInfo& index, const ModelRow& row, const std::vector<Value>& prefix) {
    for (std::size_t i = 0; i < prefix.size(); ++i) {
      if (const int order = order_of(row.cells[index.columns[i]], prefix[i])) return order < 0 ? -1 : 1;
    }
    return 0;
  }
  static int order_of(const IndexInfo& index, const ModelRow& a, const ModelRow& b, std::size_t columns) {
    for (std::size_t i = 0; i < columns; ++i) {
      if (const int order = order_of(a.cells[index.columns[i]], b.cells[index.columns[i]])) return order;
    }
    return 0;
  }

  void sort_by_key(const IndexInfo& index, Ids& ids) const {
    std::vector<const ModelRows::value_type*> rows;
    for (const std::int64_t id : ids) rows.push_back(&*rows_.find(id));
    std::stable_sort(rows.begin(), rows.end(), [&](const auto* a, const auto* b) {
      return order_of(index, a->second, b->second, index.columns.size()) < 0;
    });
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = rows[i]->first;
  }

  template <class Test>
  Ids ids_where(const Test& test) const {
    Ids ids;
    for (const auto& [id, row] : rows_) {
      if (test(row)) ids.push_back(id);
    }
    return ids;
  }

  const ModelRow* any_row() {
    if (rows_.empty()) return nullptr;
    return &std::next(rows_.begin(), static_cast<std::ptrdiff_t>(values_.below(rows_.size())))->second;
  }

  // Some are between two values of the type, or outside it.
  Value any_probe(ColumnIndex column, const ModelRow* known) {
    if (known != nullptr && known->cells[column].index() != 0) return known->cells[column];
    Value value = values_.any(info_.columns[column].type);
    auto* const number = std::get_if<long double>(&value);
    if (number != nullptr && std::fabs(*number) < 1e9L && values_.one_in(6))
      *number += std::array{0.5L, 300.0L, -70000.0L}[values_.below(3)];
    return value;
  }

  Box any_box(const std::vector<GridInfo::Axis>& axes) {
    const ModelRow* const near = any_row();
    const float reach = values_.one_in(10) ? INFINITY : static_cast<float>(values_.below(30));
    Box box{};
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const long double value = near != nullptr ? std::get<long double>(near->cells[axes[axis].column]) : 0;
      const float centre = std::isfinite(value) ? static_cast<float>(value) : 0;
      box[2 * axis] = centre - reach;
      box[2 * axis + 1] = centre + reach;
    }
    return box;
  }

  static KeyPart part_of(const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return std::string_view(*text);
    const long double number = std::get<long double>(value);
    if (!std::isfinite(number) || number != std::floor(number)) return static_cast<double>(number);
    return number < 0x1p63L ? KeyPart(static_cast<std::int64_t>(number))
                            : KeyPart(static_cast<std::uint64_t>(number));
  }

  // Unless `grouped` is 0, these two give only the first row of each group of that many columns.
  Ids drain(SavedCursor&& cursor, std::uint32_t grouped = 0) const {
    Ids ids;
    while (const RowRef row = cursor.next()) {
      ids.push_back(shape_.id(row));
      if (grouped != 0) cursor.skip_group(grouped);
    }
    REQUIRE_OK(cursor.status());
    return ids;
  }
  Ids walk(const KeyRange& range, std::uint32_t grouped) const {
    if (is_saved()) return drain(SavedCursor(saved(), range), grouped);
    const Index& index = world_.table(shape_.index).key_index(range.index);
    Ids ids;
    IndexCursor cursor(index, range);
    for (std::uint32_t id; (id = cursor.next()) != kNoSlot;) {
      ids.push_back(id);
      if (grouped != 0) cursor.skip_group(index, id, grouped);
    }
    return ids;
  }

  World& world_;
  const TableShape& shape_;
  const TableInfo& info_;
  const ModelRows& rows_;
  Values& values_;
};

}  // namespace tidepool::detail
