// Checks each part as it is read, since the bytes may be anything.
#include "src/runtime/snapshot/stored_state.h"

#include <algorithm>

#include "src/runtime/snapshot/cell_codec.h"
#include "src/runtime/snapshot/snapshot_reader.h"
#include "storage/persistent/catalog_text.h"

namespace tidepool::detail {

bool StoredRows::parse() {
  ByteReader reader(state_.parts().find(readers_part(info_.name)));
  while (reader.has_more()) {
    readers_.push_back(
        {std::string(reader.take_text()),
         {reader.take<std::uint64_t>(), reader.take<std::uint64_t>(), reader.take<std::uint64_t>()}});
  }
  bitmaps_ = 1 + reader_flag(info_.kind, readers_.size());
  for (const auto& [number, bytes] : state_.parts().all(info_.name)) {
    const auto words = static_cast<std::size_t>(std::popcount(ByteReader(bytes).take<std::uint64_t>()));
    if (number > chunk_of(kMaxEntityId) || bytes.size() != (1 + words * bitmaps_) * sizeof(std::uint64_t))
      return false;
    chunks_[number] = bytes_of(bytes);
  }
  return reader.is_done();
}

bool StoredRows::test(std::uint32_t id, std::size_t position) const {
  if (recent_chunk_.first != chunk_of(id)) {
    const auto found = chunks_.find(chunk_of(id));
    recent_chunk_ = {chunk_of(id), found != chunks_.end() ? found->second : nullptr};
  }
  const std::byte* const words = recent_chunk_.second;
  const std::uint64_t used = words != nullptr ? load<std::uint64_t>(words) : 0;
  if ((used & bit_of(word_of(id))) == 0) return false;
  const auto rank = static_cast<std::size_t>(std::popcount(used & (bit_of(word_of(id)) - 1)));
  return (bitmap(words, rank, 0) & bitmap(words, rank, position) & bit_of(id)) != 0;
}

std::vector<StoredRows::Word> StoredRows::words_in(std::uint32_t number, const std::byte* bitmaps) const {
  std::vector<Word> words;
  std::size_t rank = 0;
  for (const std::uint32_t word : SetBits(load<std::uint64_t>(bitmaps))) {
    const std::uint64_t ids = bitmap(bitmaps, rank, 0);
    const std::uint64_t enabled = bitmap(bitmaps, rank++, 1);
    const auto count = static_cast<std::uint32_t>(std::popcount(ids));
    if (ids != 0) words.push_back({{number * kChunkRows + word * kWordRows, count, ids}, enabled});
  }
  return words;
}

Status StoredRows::each(const RowVisitor& visit) const {
  return each_word([&](const Word& word) -> Status {
    std::size_t position = 0;
    for (const std::uint32_t id : SetBits(word.ids.bits, word.ids.first))
      TIDEPOOL_TRY(visit(id, word.records[position++]));
    return {};
  });
}

Status StoredRows::each_word(const std::function<Status(const Word& word)>& visit) const {
  struct Column {
    CellCodec codec;
    std::string part;
    std::uint32_t offset;
  };
  if (chunks_.empty()) return {};
  const TableLayout layout = lay_out_table(state_.catalog(), info_);
  std::vector<Column> columns;
  for (ColumnIndex column = 0; column < info_.columns.size(); ++column) {
    if (column == info_.id_column) continue;
    columns.push_back({{state_.catalog(), info_.columns[column].type},
                       column_part(info_.name, info_.columns[column].name),
                       layout.columns[column].record_offset});
  }
  const std::size_t stride = layout.record.size;
  std::vector<std::byte> records;
  for (const auto& [number, bitmaps] : chunks_) {
    std::vector<Word> words = words_in(number, bitmaps);
    std::size_t count = 0;
    for (const Word& word : words) count += word.ids.count;
    if (count == 0) continue;
    // No room is made for more than the parts can fill.
    for (const Column& column : columns) {
      if (!column.codec.could_hold(state_.parts().find(column.part, number), count)) return state_.damage();
    }
    records.resize(count * stride);
    for (Column& column : columns) {
      if (!column.codec.read(state_.parts().find(column.part, number),
                             {&records[column.offset], stride, count}))
        return state_.damage();
    }
    const std::byte* next = records.data();
    for (Word& word : words) {
      word.records = {std::exchange(next, next + word.ids.count * stride), word.ids.count, stride};
      TIDEPOOL_TRY(visit(word));
    }
  }
  return {};
}

Result<std::unique_ptr<StoredState>> StoredState::open(const Parts& parts, std::string title) {
  std::unique_ptr<StoredState> state(new StoredState(parts, std::move(title)));
  TIDEPOOL_TRY(state->read_head());
  std::optional<Catalog> catalog = parse_frame_catalog(parts.find(kCatalogPart));
  if (!catalog || parts.all(kCatalogPart).empty()) return state->damage();
  state->catalog_ = *std::move(catalog);
  for (const TableInfo& table : state->catalog_.tables) {
    if (!state->rows_.emplace_back(*state, table).parse()) return state->damage();
  }
  return state;
}

Status StoredState::read_head() {
  ByteReader reader(parts_.find(kHeadPart));
  const std::uint32_t format = reader.take_count();
  if (format > kStateFormat) return newer_format(title_, format);
  head_ = {reader.take<WorldKind>(), reader.take_count()};
  FrameProgress& progress = head_.progress;
  progress.lineage = reader.take<std::uint64_t>();
  progress.clock = {reader.take<double>(), reader.take<std::int64_t>(), reader.take<std::int64_t>()};
  progress.has_started = reader.take_flag();
  reader.expect(format == kStateFormat && head_.kind <= WorldKind::scene && progress.clock.is_sound());
  return reader.is_done() ? Status() : damage();
}

Result<bool> StoredState::read_domain(DomainIndex stored, Domain& domain, const EphemeralStore& store) const {
  const std::string& name = catalog_.domains[stored].name;
  ByteReader ids(parts_.find(ids_part(name)));
  bool has_left_scenes = false;
  for (const auto& [number, bytes] : parts_.all(entities_part(name))) {
    ByteReader words(bytes);
    while (words.has_more()) TIDEPOOL_TRY(SnapshotReader::read_word(words, domain, store, has_left_scenes));
    ids.expect(words.is_done());
  }
  TIDEPOOL_TRY(SnapshotReader::read_ids(ids, domain, store));
  return ids.is_done() ? Result<bool>(has_left_scenes) : damage();
}

}  // namespace tidepool::detail
