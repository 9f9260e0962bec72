// One pass over a table gives each column's null share, extremes and distinct count. Histograms and common
// values come from a sample that is taken on the way.
#include "src/runtime/database/sampling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "storage/table/keys.h"
#include "tidepool/database.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::detail {
namespace {

constexpr std::uint64_t kSampleRows = 2048;
constexpr std::size_t kHistogramBuckets = 32;
constexpr std::size_t kMostCommon = 16;

// Picks one row of each stride, at a place that varies so that no period in the data can hide from it.
class Picker {
 public:
  explicit Picker(std::uint64_t rows) : stride_(rows / kSampleRows + 1) {}

  std::uint64_t stride() const { return stride_; }
  std::uint64_t pick(std::uint64_t number) const { return number * stride_ + scramble(number + 1) % stride_; }
  bool takes_next() {
    const bool takes = position_++ == wanted_;
    if (takes) wanted_ = pick(++taken_);
    return takes;
  }

 private:
  std::uint64_t stride_;
  std::uint64_t position_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t wanted_ = pick(0);
};

// HyperLogLog, whose typical error with this many registers is under 2%.
class DistinctCounter {
 public:
  void add(std::uint64_t hash) {
    std::uint8_t& longest = registers_[hash % kRegisters];
    longest = std::max(longest, static_cast<std::uint8_t>(std::countl_zero(hash | (kRegisters - 1)) + 1));
  }

  double estimate() const {
    constexpr auto kCount = static_cast<double>(kRegisters);
    double sum = 0;
    for (const std::uint8_t longest : registers_) sum += 1 / static_cast<double>(std::uint64_t{1} << longest);
    const double raw = 0.7213 * kCount * kCount / sum;
    const auto empty = static_cast<double>(std::count(registers_.begin(), registers_.end(), 0));
    return raw < 2.5 * kCount && empty > 0 ? kCount * std::log(kCount / empty) : raw;
  }

 private:
  static constexpr std::size_t kRegisters = 4096;
  std::vector<std::uint8_t> registers_ = std::vector<std::uint8_t>(kRegisters);
};

class ColumnReader {
 public:
  ColumnReader(const Catalog& catalog, const ColumnInfo& info, ColumnIndex position,
               const ColumnLayout& layout)
      : position_(position),
        format_(catalog, info.type, layout),
        result_{info.name, catalog.spell(info.type)} {}

  ColumnIndex position() const { return position_; }

  void add(const std::byte* cell, bool is_sampled) {
    ++rows_;
    if (format_.is_null(cell)) return static_cast<void>(++nulls_);
    const double value =
        load_part(format_.kind, cell)
            .visit(Overloaded{[](std::string_view text) { return ColumnStatistics::value_of(text); },
                              [](auto number) { return static_cast<double>(number) + 0.0; }});
    if (!std::isfinite(value)) return;
    counter_.add(scramble(std::bit_cast<std::uint64_t>(value) + 1));
    least_ = std::min(least_, value);
    greatest_ = std::max(greatest_, value);
    if (is_sampled) sample_.push_back(value);
  }

  ColumnStatistics finish(std::uint64_t table_rows) && {
    result_.null_share = rows_ > 0 ? static_cast<double>(nulls_) / static_cast<double>(rows_) : 0;
    if (sample_.empty()) return std::move(result_);
    std::sort(sample_.begin(), sample_.end());
    const std::vector<ColumnStatistics::Common> runs = count_runs();
    const double present = static_cast<double>(table_rows) * (1 - result_.null_share);
    const auto sampled = static_cast<double>(sample_.size());
    const auto seen = static_cast<double>(runs.size());
    // For a sample, the estimator of Haas and Stokes: values that came once stand for those that never came.
    const auto once = static_cast<double>(
        std::count_if(runs.begin(), runs.end(), [](const auto& run) { return run.share == 1; }));
    const double estimate = rows_ == table_rows && once > 0 && table_rows >= kSampleRows
                                ? counter_.estimate()
                                : sampled * seen / (sampled - once + once * sampled / present);
    result_.distinct = std::round(std::max(seen, std::min(estimate, present - (sampled - seen))));
    if (table_rows < kSampleRows) result_.distinct = seen;
    keep_common(runs, table_rows < kSampleRows);
    if (!is_bytes(format_.kind)) make_histogram();
    return std::move(result_);
  }

 private:
  // Each value of the sorted sample, with its count in place of its share.
  std::vector<ColumnStatistics::Common> count_runs() const {
    std::vector<ColumnStatistics::Common> runs;
    for (const double value : sample_) {
      if (runs.empty() || runs.back().value != value) runs.push_back({value});
      ++runs.back().share;
    }
    return runs;
  }

  void keep_common(std::vector<ColumnStatistics::Common> runs, bool is_exact) {
    const auto sampled = static_cast<double>(sample_.size());
    const double mean = sampled / static_cast<double>(runs.size());
    // A count must stand out by more than a sample's own noise, unless every value can be listed.
    const double least = runs.size() <= kMostCommon ? 0 : 1.25 * mean + (is_exact ? 0 : 4 * std::sqrt(mean));
    std::erase_if(runs, [&](const auto& run) { return run.share <= least; });
    std::stable_sort(runs.begin(), runs.end(),
                     [](const auto& a, const auto& b) { return a.share > b.share; });
    runs.resize(std::min(runs.size(), kMostCommon));
    for (ColumnStatistics::Common& run : runs) run.share *= (1 - result_.null_share) / sampled;
    result_.common = std::move(runs);
  }

  void make_histogram() {
    const std::size_t buckets = std::min(kHistogramBuckets, sample_.size());
    result_.histogram = {least_};
    for (std::size_t i = 1; i < buckets; ++i)
      result_.histogram.push_back(sample_[i * sample_.size() / buckets]);
    result_.histogram.push_back(greatest_);
  }

  ColumnIndex position_;
  CellFormat format_;
  ColumnStatistics result_;
  std::uint64_t rows_ = 0;
  std::uint64_t nulls_ = 0;
  double least_ = std::numeric_limits<double>::infinity();
  double greatest_ = -std::numeric_limits<double>::infinity();
  DistinctCounter counter_;
  std::vector<double> sample_;
};

class TableReader {
 public:
  TableReader(World& world, TableIndex table, Reading reading)
      : world_(world),
        table_(table),
        info_(world.catalog().tables[table]),
        layout_(lay_out_table(world.catalog(), info_)),
        rows_(row_count(world, table)),
        reading_(reading),
        picker_(rows_) {
    for (ColumnIndex i = 0; i < info_.columns.size(); ++i) {
      const Type& type = info_.columns[i].type;
      if (type.is_scalar() && type.kind != TypeKind::handle)
        columns_.emplace_back(world.catalog(), info_.columns[i], i, layout_.columns[i]);
    }
  }

  Result<TableStatistics> read() && {
    if (info_.kind == TableKind::persistent) {
      TIDEPOOL_TRY(read_saved());
    } else if (info_.kind == TableKind::ephemeral) {
      read_chunks();
    } else if (info_.kind == TableKind::event) {
      const EventRange events = world_.events(table_).pending();
      for (std::uint32_t i = 0; i < events.count; ++i) offer_record(events[i]);
    } else {
      offer_record(world_.singleton(table_));
    }
    TableStatistics result{info_.name, rows_};
    for (ColumnReader& column : columns_) result.columns.push_back(std::move(column).finish(rows_));
    return result;
  }

 private:
  template <class CellOf>
  void add(CellOf cell_of, bool is_sampled) {
    if (!is_sampled && reading_ == Reading::sample) return;
    for (ColumnReader& column : columns_) column.add(cell_of(column.position()), is_sampled);
  }

  void offer_record(const std::byte* record) {
    add([&](ColumnIndex column) { return record + layout_.columns[column].record_offset; },
        picker_.takes_next());
  }

  void add_saved(RowRef row, bool is_sampled) {
    add([&](ColumnIndex column) { return row.external_cell(column, layout_.columns[column].stride); },
        is_sampled);
  }

  void read_chunks() {
    const Table& table = world_.table(table_);
    for (const Chunk* chunk : table.chunks()) {
      each_index(chunk->visible, chunk->summary, [&](std::uint32_t index) {
        const std::uint32_t id = chunk->first_id() + index;
        add(
            [&](ColumnIndex column) -> const std::byte* {
              return column == info_.id_column ? reinterpret_cast<const std::byte*>(&wide_id_.emplace(id))
                                               : table.cell(table.at(id), column);
            },
            picker_.takes_next());
      });
    }
  }

  Status read_saved() {
    if (info_.residency == Residency::disk && reading_ == Reading::sample && picker_.stride() > 4)
      return probe_disk();
    SavedCursor cursor(world_.saved(table_));
    while (const RowRef row = cursor.next()) add_saved(row, picker_.takes_next());
    return cursor.status();
  }

  // A large table on disk is sampled by seeking to ids that are spread between its first and its last.
  Status probe_disk() {
    std::vector<ColumnIndex> every_column(info_.columns.size());
    for (ColumnIndex i = 0; i < every_column.size(); ++i) every_column[i] = i;
    const ColumnIndex id_column = *info_.id_column;
    std::int64_t id = 0;
    const auto seek = [&](const Pushdown& where) {
      SavedCursor cursor(world_.saved(table_), &where);
      if (const RowRef row = cursor.next()) {
        id = load_integer(info_.columns[id_column].type.kind,
                          row.external_cell(id_column, layout_.columns[id_column].stride));
        add_saved(row, true);
      }
      return cursor.status();
    };
    TIDEPOOL_TRY(seek({.columns = every_column, .descending = true}));
    const std::int64_t last = id;
    TIDEPOOL_TRY(seek({.columns = every_column}));
    const auto first = static_cast<std::uint64_t>(id);
    const std::uint64_t step = (static_cast<std::uint64_t>(last) - first) / kSampleRows;
    for (std::uint64_t i = 1; step > 0 && i < kSampleRows && id < last; ++i) {
      const auto wanted = static_cast<std::int64_t>(first + i * step + scramble(i) % step);
      const Pushdown::Condition from{id_column, Pushdown::Comparison::greater_equal,
                                     std::max(wanted, id + 1)};
      TIDEPOOL_TRY(seek({.columns = every_column, .conditions = {&from, 1}}));
    }
    return {};
  }

  World& world_;
  TableIndex table_;
  const TableInfo& info_;
  TableLayout layout_;
  std::uint64_t rows_;
  Reading reading_;
  Picker picker_;
  std::vector<ColumnReader> columns_;
  /// An entity's id has no cell, so it is read from here, as an int or a long.
  std::optional<std::int64_t> wide_id_;
};

}  // namespace

std::uint64_t row_count(const World& world, TableIndex table) {
  switch (world.catalog().tables[table].kind) {
    case TableKind::persistent: return world.saved(table).size();
    case TableKind::ephemeral: return world.table(table).size();
    case TableKind::event: return world.events(table).pending().count;
    case TableKind::singleton: break;
  }
  return 1;
}

Result<TableStatistics> gather_statistics(World& world, TableIndex table, Reading reading) {
  return TableReader(world, table, reading).read();
}

}  // namespace tidepool::detail

namespace tidepool {

double ColumnStatistics::value_of(std::string_view text) {
  return static_cast<double>(detail::hash_bytes(text) >> 12);
}

Result<Statistics> Database::statistics() const {
  const detail::QueryScope scope(world());
  TIDEPOOL_TRY(scope.status());
  Statistics statistics;
  for (TableIndex table = 0; table < catalog().tables.size(); ++table) {
    Result<TableStatistics> gathered = detail::gather_statistics(world(), table, detail::Reading::every_row);
    if (!gathered) return std::move(gathered).status();
    statistics.tables.push_back(*std::move(gathered));
  }
  return statistics;
}

}  // namespace tidepool
