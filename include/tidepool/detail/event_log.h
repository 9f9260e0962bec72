// An event table: one array of records, with marks for what is readable and how far each reader has got.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tidepool/detail/layout.h"
#include "tidepool/detail/memory.h"

namespace tidepool::detail {

class Image;
class TextHeap;

/// Tells one system from another, for cursors. A declared system's is its position in Catalog::systems.
using ReaderId = std::uint32_t;
/// A reader with no cursor, which sees what a query sees.
inline constexpr ReaderId kNoReader = 0xFFFFFFFF;

/// Records in the order sent. They stay readable until the next boundary, even if the table grows.
struct EventRange {
  const std::byte* records = nullptr;
  std::size_t count = 0;
  /// The record's size, or 1 for an event with no column.
  std::size_t stride = 0;

  const std::byte* operator[](std::size_t position) const { return records + position * stride; }
};

/// How a reader of `until_read` events has fallen behind.
struct Lag {
  /// Since it last read: the frames in which its backlog was over the limit and grew, and that backlog as
  /// the last of them left it.
  std::uint64_t frames = 0;
  std::uint64_t backlog = 0;
  /// The events that it has lost to the limit, since the last reset.
  std::uint64_t missed = 0;
};

class EventLog {
 public:
  EventLog(Memory& memory, TextHeap& text, const Catalog& catalog, TableIndex index);

  const TableInfo& info() const { return info_; }
  std::size_t record_size() const { return layout_.record.size; }
  const TableLayout& layout() const { return layout_; }
  std::size_t bytes() const;

  /// A record to fill before the next append, or null when out of memory.
  [[nodiscard]] std::byte* append() {
    if (records_.capacity() - records_.size() < stride_ && !reserve(count_ + 1)) [[unlikely]]
      return nullptr;
    ++count_;
    return records_.extend(stride_);
  }
  /// The failure to report after a null append().
  Status out_of_memory() const;
  /// Must follow once the newest record is filled, if the table has text. It copies that, or drops the
  /// record.
  Status keep_text();
  /// Both steps, for a record that is whole.
  Status send(const std::byte* record) {
    std::byte* const added = append();
    if (added == nullptr) [[unlikely]]
      return out_of_memory();
    if (record_size() != 0) std::memcpy(added, record, record_size());
    return layout_.text_offsets.empty() ? Status() : keep_text();
  }

  /// What a system may read now. For `until_read` those events then count as read, though asking again
  /// before the next boundary gives the same ones.
  EventRange read(ReaderId reader);
  /// What a query sees.
  EventRange pending() const { return range(head_, readable_end()); }

  // The rest is for EphemeralStore and the scheduler.

  [[nodiscard]] bool reserve(std::size_t events);
  void add_reader(ReaderId reader);
  /// Each cursor goes to the reader at its own position in `successors`, or for kNoReader is dropped.
  void renumber_readers(std::span<const ReaderId> successors);
  /// Nothing is kept for a reader that is not listening.
  void set_listening(ReaderId reader, bool listening);

  /// The records held. truncate() takes back those appended since, with no boundary between.
  std::size_t count() const { return count_; }
  void truncate(std::size_t count);
  /// The same, and what was read since the last boundary counts as unread again.
  void rewind(std::size_t count);
  /// The records sent that nobody can read yet.
  EventRange unpublished() const { return range(readable_end(), count_); }
  EventRange all() const { return range(head_, count_); }
  /// Passes each reader's id, its number of unread events and its Lag to `visit`.
  template <class Visit>
  void each_backlog(Visit visit) const {
    for (const Cursor& cursor : cursors_) visit(cursor.reader, published_ - cursor.next, cursor.lag);
  }
  /// For the end of a frame. Once the reader's backlog has grown beyond `limit` in more than `patience`
  /// frames, it keeps only the newest `limit`. Returns whether this is the first cut since it last read.
  bool limit_backlog(ReaderId reader, std::size_t limit, std::uint64_t patience);

  /// Passes `rewrite` the cell of each handle sent since the last boundary.
  template <class Rewrite>
  void each_new_handle(Rewrite rewrite) {
    each_handle_from(settled_, rewrite);
  }
  /// The same for the last event alone. There must be one.
  template <class Rewrite>
  void each_newest_handle(Rewrite rewrite) {
    each_handle_from(count_ - 1, rewrite);
  }

  template <class Rewrite>
  void each_text_cell(Rewrite rewrite) {
    for (const std::uint32_t offset : layout_.text_offsets) {
      for (std::size_t i = head_; i < count_; ++i) rewrite(record_at(i) + offset);
    }
  }

  /// Before `startup`, if that is to run, and then after it.
  void open_frame();
  void start_frame();
  void finish_boundary();
  /// These two are for a `frame` table. What is sent between them belongs to the next frame.
  void close_frame();
  void end_frame();
  void reset();
  void transfer(Image& image);
  /// Keeps room for `spare` more events.
  void trim(std::size_t spare);

 private:
  friend class WorkerBuffer;
  friend class SnapshotReader;
  friend class SnapshotWriter;

  struct Cursor {
    ReaderId reader = kNoReader;
    bool listening = true;
    /// The first event of this run, and of the next.
    std::size_t position = 0;
    std::size_t next = 0;
    Lag lag = {};
  };

  /// Enough for a buffer that doubles until it fills the address space.
  static constexpr std::size_t kMaxOutgrown = 64;

  std::size_t readable_end() const {
    return info_.lifetime == EventLifetime::frame && !is_closed_ ? count_ : published_;
  }
  EventRange range(std::size_t begin, std::size_t end) const {
    return {records_.data() + begin * stride_, end - begin, stride_};
  }
  template <class Rewrite>
  void each_handle_from(std::size_t first, Rewrite rewrite) {
    if (handles_.empty()) return;
    for (std::size_t i = first > head_ ? first : head_; i < count_; ++i) handles_.each(record_at(i), rewrite);
  }
  std::byte* record_at(std::size_t position) const { return records_.data() + position * stride_; }
  void release_text(std::size_t begin, std::size_t end);
  void resize(std::size_t count);
  void drop_before(std::size_t position);

  Memory& memory_;
  TextHeap& text_;
  const TableInfo& info_;
  TableLayout layout_;
  std::size_t stride_;
  Buffer<std::byte> records_;
  std::size_t count_ = 0;
  /// Records before `head_` are dead and have no text, those before `published_` are readable, and those
  /// before `settled_` hold no provisional handle.
  std::size_t head_ = 0;
  std::size_t published_ = 0;
  std::size_t settled_ = 0;
  /// From close_frame() to end_frame().
  bool is_closed_ = false;
  RecordHandles handles_;
  std::vector<Cursor> cursors_;
  /// Earlier arrays that a reader may still be walking.
  std::vector<Buffer<std::byte>> outgrown_;
};

}  // namespace tidepool::detail
