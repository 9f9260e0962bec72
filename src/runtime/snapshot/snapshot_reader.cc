// It writes the store's private state, so it checks all that the store's own calls would have kept true.
#include "src/runtime/snapshot/snapshot_reader.h"

#include "tidepool/detail/changes.h"

namespace tidepool::detail {

Status SnapshotReader::read_word(ByteReader& reader, Domain& domain, const EphemeralStore& store,
                                 bool& has_left_scenes) {
  const std::uint32_t position = reader.take_count();
  const auto alive = reader.take<std::uint64_t>();
  const auto taken = reader.take<std::uint64_t>();
  const std::string_view generations = reader.take_bytes(kWordRows * sizeof(std::uint32_t));
  const auto placed = reader.take<std::uint64_t>();
  const bool spares_zero = position != 0 || (taken & ~alive & 1) != 0;
  if (!reader.expect(position <= kMaxEntityId / kWordRows && (alive & ~taken) == 0 &&
                     (placed & ~alive) == 0 && spares_zero))
    return {};
  EntityChunk* entities = domain.ensure_chunk(position / kChunkWords);
  if (entities == nullptr) return store.cannot_create(domain);
  const std::uint32_t word = position % kChunkWords;
  if (!reader.expect((entities->used & bit_of(word)) == 0)) return {};
  entities->used |= bit_of(word);
  entities->alive[word] = alive;
  entities->taken[word] = taken;
  domain.size_ += static_cast<std::uint32_t>(std::popcount(alive));
  std::memcpy(entities->generations + word * kWordRows, generations.data(), generations.size());
  for (const std::uint32_t index : SetBits(alive | ~taken, word * kWordRows))
    reader.expect(entities->generations[index] != 0);

  for (const std::uint32_t id : SetBits(placed, position * kWordRows)) {
    const Scene scene{reader.take_count()};
    has_left_scenes = !domain.fixed_tables().empty();
    if (has_left_scenes) continue;
    if (!domain.scenes().make_room(id)) return store.memory().exhausted("a scene");
    domain.scenes().place({id, 1, bit_of(id)}, scene);
  }
  return {};
}

Status SnapshotReader::read_ids(ByteReader& reader, Domain& domain, const EphemeralStore& store) {
  domain.first_generation_ = reader.take_count();
  domain.highest_generation_ = reader.take_count();
  const bool may_have_idle_block = reader.take_flag();
  reader.expect(domain.first_generation_ != 0);
  while (reader.has_more()) {
    const auto shape = reader.take<Shape>();
    const std::uint32_t words = reader.take<std::uint8_t>();
    if (!reader.expect(shape != 0 && words != 0 && words <= kChunkWords - domain.frontier_ % kChunkWords))
      break;
    Domain::ShapeBlocks* owner = domain.blocks_of(shape);
    if (owner == nullptr || !domain.add_block(*owner, words)) return store.cannot_create(domain);
  }
  for (Domain::ShapeBlocks& shape : domain.shapes_) shape.first_open = shape.first;
  domain.may_have_idle_block_ = may_have_idle_block;
  return {};
}

Status SnapshotReader::read_marks(Table& table, const StoredRows& stored, std::span<const ReaderId> readers,
                                  std::span<const RowOrigin> rows) {
  Changes& changes = table.changes();
  for (std::size_t position = 0; position < readers.size(); ++position) {
    Changes::Reader* reader = changes.find_reader(readers[position]);
    if (reader == nullptr) continue;
    if (!changes.start_run(reader->id)) return table.out_of_memory();
    // The stored marks replace those of a first run, on disabled rows too.
    changes.watch_disabled();
    changes.finish_run(reader->id);
    for (const auto [id, stored_id] : rows) {
      for (std::size_t mark = 0; mark < reader->marks.size(); ++mark) {
        if (stored_id == 0 || stored.flag(stored_id, reader_flag(TableKind::ephemeral, position) + mark))
          reader->marks[mark][changes.places_[chunk_of(id)]].set(word_of(id), bit_of(id));
      }
    }
  }
  return {};
}

void SnapshotReader::read_cursors(EventLog& log, const StoredRows& stored, std::span<const ReaderId> readers,
                                  std::span<const RowOrigin> rows) {
  // How many events, from the first, it takes to cover those with this flag.
  const auto count_flagged = [&](std::size_t flag, std::size_t count) {
    while (count != 0 && !stored.flag(rows[count - 1].stored_id, flag)) --count;
    return count;
  };
  log.settled_ = log.published_ = count_flagged(0, rows.size());
  // Only an `until_read` table has readers. In any other, what was readable has been read.
  for (std::size_t position = 0;
       log.info().lifetime != EventLifetime::until_read && position < readers.size(); ++position)
    log.published_ = count_flagged(reader_flag(TableKind::event, position), log.published_);
  for (EventLog::Cursor& cursor : log.cursors_) {
    if (readers.empty()) cursor.position = cursor.next = log.published_;
    for (std::size_t position = 0; position < readers.size(); ++position) {
      if (readers[position] != cursor.reader) continue;
      cursor.lag = stored.readers()[position].lag;
      cursor.position = cursor.next = count_flagged(reader_flag(TableKind::event, position), log.published_);
    }
  }
}

}  // namespace tidepool::detail
