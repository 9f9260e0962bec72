// What has happened to the rows of a table with `track: changes`, since each of its readers last ran.
//
// Writers mark one shared pair of bitmaps. Those are dealt out to the readers' own pairs as each one starts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tidepool/detail/event_log.h"
#include "tidepool/detail/set_bits.h"
#include "tidepool/detail/table.h"
#include "tidepool/notice.h"

namespace tidepool::detail {

class Journal;

/// An added row counts as changed too.
enum class Mark : std::uint8_t { changed, added };

/// The marks of one chunk's ids.
struct MarkPage {
  /// It covers the words that are not 0.
  std::uint64_t summary = 0;
  std::array<std::uint64_t, kChunkWords> words{};

  void set(std::uint32_t word, std::uint64_t bits) {
    words[word] |= bits;
    summary |= bit_of(word);
  }
};

class Changes {
 public:
  Changes(Memory& memory, const Table& table);

  /// The row must be present. Neither allocates.
  void mark(std::uint32_t id) { mark_word(places_[chunk_of(id)], word_of(id), bit_of(id)); }
  /// Marks each entity that has an enabled row in all these tables, of which this is one.
  void mark_rows_of(std::span<const Table* const> drivers);

  /// These two answer for the system that is running, as of when it began. Id 0 has no mark.
  const MarkPage& page(Mark mark, std::uint32_t chunk) const {
    return (*running_)[static_cast<std::size_t>(mark)][chunk < places_.size() ? places_[chunk] : 0];
  }
  bool has(Mark mark, std::uint32_t id) const { return test_bit(page(mark, chunk_of(id)).words.data(), id); }

  // The rest is for the store and the scheduler.

  void connect(const Catalog& catalog, EventLog& removals, Journal& journal);
  std::size_t bytes() const;

  /// To a reader that has never run, every row is added.
  void add_reader(ReaderId reader);
  /// As in EventLog.
  void renumber_readers(std::span<const ReaderId> successors);
  /// False when out of memory.
  [[nodiscard]] bool start_run(ReaderId reader);
  /// Says that the running reader asks about disabled rows too, so that their marks do not wait for it.
  void watch_disabled() { watches_disabled_ = true; }
  /// Clears the marks of the rows that the reader could see. A disabled row keeps its marks until it is
  /// enabled. The reader's own stores go to the other readers only.
  void finish_run(ReaderId reader);

  /// Makes room for a row with this id, and for its removal.
  [[nodiscard]] bool make_room(std::uint32_t id);
  void note_added(std::uint32_t id);
  /// Returns whether the row joined the removals, which then own its text.
  bool note_removed(RowRef row);
  void note_replaced(std::uint32_t id);
  void note(NoticeKind kind, std::uint32_t id);
  void reset();
  void transfer(Image& image);
  /// For the UndoLog: every mark, each reader's included, of the 64 ids around `id`, as bytes.
  std::size_t word_bytes();
  void save_word(std::uint32_t id, std::byte* to);
  void put_back_word(std::uint32_t id, const std::byte* from);

  /// Whether the journal hears of this table.
  void set_observed(bool is_observed) { is_observed_ = is_observed; }
  /// Tells the observers of each row that was stored to since the last call.
  void announce_stores();

  /// From now on it notes, for the views, each row that comes, goes, is switched or is stored to.
  void serve_views() { is_viewed_ = true; }
  /// Passes the ids of those rows, ascending, and forgets them.
  template <class Visit>
  void take_unviewed(Visit visit) {
    take_marks(unviewed_, visit);
  }

 private:
  friend class SnapshotReader;
  friend class SnapshotWriter;

  /// By Mark. Page 0 of each stays empty, and stands for every chunk that has none.
  using Marks = std::array<Buffer<MarkPage>, 2>;
  struct Reader {
    ReaderId id = kNoReader;
    bool has_run = false;
    Marks marks;
  };

  void mark_word(std::uint32_t place, std::uint32_t word, std::uint64_t bits) {
    fresh_[0][place].set(word, bits);
    if (is_observed_) unannounced_[place].set(word, bits);
    if (is_viewed_) unviewed_[place].set(word, bits);
  }
  template <class Visit>
  void take_marks(Buffer<MarkPage>& pages, Visit& visit) {
    for (std::uint32_t chunk = 0; chunk < places_.size(); ++chunk) {
      const std::uint32_t place = places_[chunk];
      if (place == 0) continue;
      for (const std::uint32_t word : SetBits(std::exchange(pages[place].summary, 0))) {
        const std::uint64_t bits = std::exchange(pages[place].words[word], 0);
        for (const std::uint32_t id : SetBits(bits, chunk * kChunkRows + word * kWordRows)) visit(id);
      }
    }
  }
  void tell_views(std::uint32_t id) {
    if (is_viewed_) unviewed_[places_[chunk_of(id)]].set(word_of(id), bit_of(id));
  }
  template <class Visit>
  void each_kind_of_mark(Visit visit);
  Reader* find_reader(ReaderId reader);
  bool grow(Marks& marks, std::size_t pages);
  void deal(const Reader* except = nullptr);

  Memory& memory_;
  const Table& table_;
  /// Each chunk's page.
  Buffer<std::uint32_t> places_;
  Marks fresh_;
  Buffer<MarkPage> unannounced_;
  Buffer<MarkPage> unviewed_;
  std::vector<Reader> readers_;
  const Marks* running_ = &fresh_;
  bool watches_disabled_ = false;
  bool is_observed_ = false;
  bool is_viewed_ = false;
  EventLog* removals_ = nullptr;
  std::uint32_t id_offset_ = 0;
  std::uint32_t handle_offset_ = 0;
  Journal* journal_ = nullptr;
};

}  // namespace tidepool::detail
