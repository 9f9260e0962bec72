// Gathers one chunk at a time.
#include "src/runtime/snapshot/table_writer.h"

#include "src/base/content.h"

namespace tidepool::detail {

TableWriter::TableWriter(const Catalog& catalog, TableIndex index, std::span<const StoredReader> readers,
                         const PartSink& sink, HeldIds& held)
    : sink_(sink),
      name_(catalog.tables[index].name),
      flags_(reader_flag(catalog.tables[index].kind, readers.size())) {
  const TableInfo& table = catalog.tables[index];
  const TableLayout layout = lay_out_table(catalog, table);
  for (ColumnIndex column = 0; column < table.columns.size() && table.layout != Layout::external; ++column) {
    if (column == table.id_column) continue;
    columns_.push_back(column);
    part_names_.push_back(column_part(name_, table.columns[column].name));
    record_offsets_.push_back(layout.columns[column].record_offset);
    codecs_.emplace_back(catalog, table.columns[column].type);
    std::optional<Holder>& holder = holders_.emplace_back();
    if (const std::optional<TableIndex> content = keyed_content_of(catalog, index, column))
      holder = {&held[*content], CellFormat(catalog, table.columns[column].type, layout.columns[column])};
  }
  cells_.resize(columns_.size());
  if (!readers.empty()) send(readers_part(name_), encode_readers(readers));
}

void TableWriter::send(std::string_view name, std::string_view bytes) {
  if (status_) status_ = sink_(name, chunk_, bytes);
}

void TableWriter::end_chunk() {
  if (words_[0] == 0) return;
  send(name_, {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(std::uint64_t)});
  words_.assign(1, 0);
  for (std::size_t position = 0; position < cells_.size(); ++position) {
    send(part_names_[position], cells_[position]);
    cells_[position].clear();
  }
}

std::span<std::uint64_t> TableWriter::add_rows(IdWord ids) {
  if (chunk_of(ids.first) != chunk_) end_chunk();
  chunk_ = chunk_of(ids.first);
  if ((words_[0] & bit_of(word_of(ids.first))) == 0) words_.resize(words_.size() + 1 + flags_);
  words_[0] |= bit_of(word_of(ids.first));
  words_[words_.size() - 1 - flags_] |= ids.bits;
  return std::span(words_).last(flags_);
}

void TableWriter::add_cells(std::size_t position, CellRun<const std::byte> cells) {
  codecs_[position].write(cells, cells_[position]);
  const std::optional<Holder>& holder = holders_[position];
  for (std::size_t row = 0; holder && row < cells.count; ++row) {
    if (!holder->format.is_null(cells[row]))
      holder->ids->insert(load_integer(holder->format.kind, cells[row]));
  }
}

void TableWriter::add_record(const std::byte* record) {
  for (std::size_t position = 0; position < columns_.size(); ++position)
    add_cells(position, {record + record_offsets_[position], 0, 1});
}

Status TableWriter::finish() {
  end_chunk();
  return status_;
}

}  // namespace tidepool::detail
