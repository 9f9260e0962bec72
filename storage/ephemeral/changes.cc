// Keeps each reader's marks, the table of removals and the journal in step with a table's rows.
#include "tidepool/detail/changes.h"

#include <algorithm>

#include "tidepool/detail/journal.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

void clear_pages(Buffer<MarkPage>& pages) {
  for (MarkPage& page : pages) {
    for (const std::uint32_t word : SetBits(page.summary)) page.words[word] = 0;
    page.summary = 0;
  }
}

void keep_disabled(MarkPage& page, const Chunk& chunk) {
  for (const std::uint32_t word : SetBits(page.summary)) {
    page.words[word] &= ~chunk.visible[word];
    if (page.words[word] == 0) page.summary &= ~bit_of(word);
  }
}

}  // namespace

Changes::Changes(Memory& memory, const Table& table)
    : memory_(memory),
      table_(table),
      places_(memory),
      fresh_{Buffer<MarkPage>(memory), Buffer<MarkPage>(memory)},
      unannounced_(memory),
      unviewed_(memory) {}

void Changes::connect(const Catalog& catalog, EventLog& removals, Journal& journal) {
  const std::vector<ColumnLayout> columns = lay_out_table(catalog, removals.info()).columns;
  id_offset_ = columns[columns.size() - 2].record_offset;
  handle_offset_ = columns.back().record_offset;
  removals_ = &removals;
  journal_ = &journal;
}

std::size_t Changes::bytes() const {
  std::size_t total =
      places_.bytes() + fresh_[0].bytes() + fresh_[1].bytes() + unannounced_.bytes() + unviewed_.bytes();
  for (const Reader& reader : readers_) total += reader.marks[0].bytes() + reader.marks[1].bytes();
  return total;
}

Changes::Reader* Changes::find_reader(ReaderId reader) {
  const auto found =
      std::find_if(readers_.begin(), readers_.end(), [&](const Reader& other) { return other.id == reader; });
  return found != readers_.end() ? &*found : nullptr;
}

void Changes::add_reader(ReaderId reader) {
  if (find_reader(reader) == nullptr)
    readers_.insert(std::ranges::upper_bound(readers_, reader, {}, &Reader::id),
                    {reader, false, {Buffer<MarkPage>(memory_), Buffer<MarkPage>(memory_)}});
  running_ = &fresh_;
}

void Changes::renumber_readers(std::span<const ReaderId> successors) {
  for (Reader& reader : readers_) reader.id = successors[reader.id];
  std::erase_if(readers_, [](const Reader& reader) { return reader.id == kNoReader; });
  std::sort(readers_.begin(), readers_.end(), [](const Reader& a, const Reader& b) { return a.id < b.id; });
  running_ = &fresh_;
}

bool Changes::grow(Marks& marks, std::size_t pages) {
  return marks[0].resize(std::max(pages, marks[0].size())) &&
         marks[1].resize(std::max(pages, marks[1].size()));
}

bool Changes::make_room(std::uint32_t id) {
  if (!removals_->reserve(removals_->count() + table_.size_including_disabled() + 1)) return false;
  const std::uint32_t chunk = chunk_of(id);
  if (chunk >= places_.size() && !places_.resize(chunk + 1)) return false;
  if (places_[chunk] != 0) return true;
  const std::size_t pages = std::max<std::size_t>(unannounced_.size(), 1) + 1;
  for (Reader& reader : readers_) {
    if (reader.has_run && !grow(reader.marks, pages)) return false;
  }
  if (is_viewed_ && !unviewed_.resize(pages)) return false;
  if (!grow(fresh_, pages) || !unannounced_.resize(pages)) return false;
  places_[chunk] = static_cast<std::uint32_t>(pages - 1);
  return true;
}

void Changes::mark_rows_of(std::span<const Table* const> drivers) {
  for (const Chunk* chunk : table_.chunks()) {
    for (const std::uint32_t word : SetBits(chunk->summary)) {
      std::uint64_t bits = chunk->visible[word];
      for (const Table* driver : drivers) bits &= driver->chunk(chunk->number).visible[word];
      if (bits != 0) mark_word(places_[chunk->number], word, bits);
    }
  }
}

void Changes::deal(const Reader* except) {
  for (std::size_t mark = 0; mark < fresh_.size(); ++mark) {
    for (std::size_t place = 1; place < fresh_[mark].size(); ++place) {
      MarkPage& page = fresh_[mark][place];
      for (const std::uint32_t word : SetBits(std::exchange(page.summary, 0))) {
        for (Reader& reader : readers_) {
          if (reader.has_run && &reader != except) reader.marks[mark][place].set(word, page.words[word]);
        }
        page.words[word] = 0;
      }
    }
  }
}

bool Changes::start_run(ReaderId reader) {
  Reader& own = *find_reader(reader);
  if (!own.has_run && !grow(own.marks, std::max<std::size_t>(unannounced_.size(), 1))) return false;
  deal();
  running_ = &own.marks;
  watches_disabled_ = false;
  if (std::exchange(own.has_run, true)) return true;
  for (Buffer<MarkPage>& pages : own.marks) {
    clear_pages(pages);
    for (const Chunk* chunk : table_.chunks()) {
      for (const std::uint32_t word : SetBits(chunk->used)) {
        if (chunk->present[word] != 0) pages[places_[chunk->number]].set(word, chunk->present[word]);
      }
    }
  }
  return true;
}

void Changes::finish_run(ReaderId reader) {
  Reader& own = *find_reader(reader);
  deal(&own);
  for (Buffer<MarkPage>& pages : own.marks) {
    if (watches_disabled_ || table_.size() == table_.size_including_disabled()) {
      clear_pages(pages);
    } else {
      for (const Chunk* chunk : table_.chunks()) keep_disabled(pages[places_[chunk->number]], *chunk);
    }
  }
}

void Changes::note(NoticeKind kind, std::uint32_t id) {
  tell_views(id);
  if (is_observed_) journal_->add(table_.index(), kind, table_.handle_of(id));
}

void Changes::note_added(std::uint32_t id) {
  for (Buffer<MarkPage>& pages : fresh_) pages[places_[chunk_of(id)]].set(word_of(id), bit_of(id));
  note(NoticeKind::attach, id);
}

void Changes::note_replaced(std::uint32_t id) {
  mark(id);
  unannounced_[places_[chunk_of(id)]].words[word_of(id)] &= ~bit_of(id);
  note(NoticeKind::replace, id);
}

bool Changes::note_removed(RowRef row) {
  const auto unmark = [&](Buffer<MarkPage>& pages) {
    pages[places_[chunk_of(row.id)]].words[word_of(row.id)] &= ~bit_of(row.id);
  };
  unmark(unannounced_);
  std::for_each(fresh_.begin(), fresh_.end(), unmark);
  for (Reader& reader : readers_) {
    if (reader.has_run) std::for_each(reader.marks.begin(), reader.marks.end(), unmark);
  }
  const RawHandle entity = table_.handle_of(row.id);
  if (journal_->is_undoing()) {
    tell_views(row.id);
    if (is_observed_) journal_->take_back(table_.index(), entity);
    return false;
  }
  std::byte* const record = removals_->append();
  table_.read(row, record);
  store(record + id_offset_, row.id);
  store(record + handle_offset_, entity);
  note(NoticeKind::detach, row.id);
  return true;
}

void Changes::announce_stores() {
  const auto announce = [&](std::uint32_t id) {
    journal_->tell(table_.index(), NoticeKind::change, table_.handle_of(id));
  };
  take_marks(unannounced_, announce);
}

void Changes::reset() {
  clear_pages(unannounced_);
  std::for_each(fresh_.begin(), fresh_.end(), clear_pages);
  for (Reader& reader : readers_) reader.has_run = false;
}

}  // namespace tidepool::detail
