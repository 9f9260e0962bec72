// Makes the parts of one table from its rows: for each chunk, one of ids and flags and one for each column.
#pragma once

#include "src/runtime/snapshot/cell_codec.h"
#include "src/runtime/snapshot/snapshot_format.h"
#include "storage/table/keys.h"

namespace tidepool::detail {

/// Rows come in the order of their ids. After a failure of the sink it passes on no more.
class TableWriter {
 public:
  /// It adds the ids of content that it meets to `held`. That and the sink must outlive it.
  TableWriter(const Catalog& catalog, TableIndex index, std::span<const StoredReader> readers,
              const PartSink& sink, HeldIds& held);

  /// Adds rows of one word. Returns that word's bitmap of each flag, to set their bits in before the next
  /// call.
  std::span<std::uint64_t> add_rows(IdWord ids);
  /// The columns that have cells. Each gets its values once the rows are added.
  std::span<const ColumnIndex> columns() const { return columns_; }
  void add_cells(std::size_t position, CellRun<const std::byte> cells);
  /// The same for every column of one row.
  void add_record(const std::byte* record);
  Status finish();

 private:
  /// A column that holds ids of content.
  struct Holder {
    std::set<std::int64_t>* ids = nullptr;
    CellFormat format;
  };

  void send(std::string_view name, std::string_view bytes);
  void end_chunk();

  const PartSink& sink_;
  std::string name_;
  std::size_t flags_;
  std::vector<ColumnIndex> columns_;
  /// For each of those.
  std::vector<std::string> part_names_;
  std::vector<std::uint32_t> record_offsets_;
  std::vector<CellCodec> codecs_;
  std::vector<std::optional<Holder>> holders_;
  std::vector<std::string> cells_;

  std::uint32_t chunk_ = 0;
  /// A bit for each word that has rows, and then for each of those its ids and its flags.
  std::vector<std::uint64_t> words_ = {0};
  Status status_;
};

}  // namespace tidepool::detail
