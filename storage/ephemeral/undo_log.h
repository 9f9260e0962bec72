// What makes a statement on frame state all or nothing: the old value of whatever it changes.
//
// A writer calls the matching keep function just before each change. Rolling back puts the values back from
// last to first, so the store passes only through states that it has been in, and needs no memory for that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "storage/table/text_heap.h"
#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {

class UndoLog {
 public:
  explicit UndoLog(EphemeralStore& store);

  /// Starts a statement, and with it an epoch of provisional handles. No effect may be waiting.
  void open();
  /// Whether writers must keep what they change.
  bool is_open() const { return is_open_; }
  /// The statement has made its last change. One of the next two calls must follow.
  void close() { is_open_ = false; }
  /// After close(): whether any row that the statement wrote repeats a unique key. So one can shift or swap
  /// them.
  Status check_unique_keys() const;
  /// Tells the entities' observers of those that ended, which could not be taken back.
  void commit();
  void roll_back();

  /// Whether memory has run out. Every later keep function fails too, and the statement must be rolled back.
  bool has_failed() const { return has_failed_ || store_.text().has_failed(); }
  Status status() const {
    return has_failed() ? store_.memory().exhausted("undoing the statement") : Status();
  }
  std::size_t bytes() const { return steps_.bytes() + values_.bytes(); }
  /// Between statements.
  void trim();

  // Each returns false when out of memory, and the change must then not be made. Those for a row keep its
  // marks too.

  [[nodiscard]] bool keep_singleton(TableIndex table);
  [[nodiscard]] bool keep_cell(const Table& table, std::uint32_t id, ColumnIndex column);
  [[nodiscard]] bool keep_cells(const Table& table, std::uint32_t id);
  [[nodiscard]] bool keep_enabled(const Table& table, std::uint32_t id);
  /// Before a row is removed, and before an attempt to add one.
  [[nodiscard]] bool keep_row(const Table& table, std::uint32_t id);
  [[nodiscard]] bool keep_no_row(const Table& table, std::uint32_t id);
  /// Before an entity ends, and for an id that was free until it was just dealt, or is about to be claimed.
  [[nodiscard]] bool keep_entity(const Domain& domain, std::uint32_t id);
  [[nodiscard]] bool keep_no_entity(const Domain& domain, std::uint32_t id);
  /// Before an id is dealt, since that may give the shape another block.
  [[nodiscard]] bool keep_blocks(const Domain& domain, Shape shape);
  /// Before a reader of the table's marks finishes.
  [[nodiscard]] bool keep_all_marks(const Table& table);

 private:
  enum class Kind : std::uint8_t {
    singleton,
    cell,
    marks,
    enabled,
    row,
    no_row,
    entity,
    no_entity,
    blocks,
    counters
  };

  struct Entry {
    Kind kind = Kind::cell;
    bool was_enabled = false;
    /// A TableIndex, or from `entity` on a DomainIndex.
    std::uint16_t subject = 0;
    std::uint32_t id = 0;
    ColumnIndex column = 0;
    /// Its bytes in `values_`.
    std::uint32_t size = 0;
  };

  /// What was last kept of a table or a domain, so that a run of changes keeps it once.
  struct Kept {
    std::uint64_t statement = 0;
    std::uint32_t word = 0;

    bool operator==(const Kept&) const = default;
  };

  /// Adds the step, and gives the place for its value.
  bool push(Kind kind, std::uint32_t subject, std::uint32_t id, std::size_t size = 0);
  std::byte* newest_value() const { return values_.end() - steps_.back().size; }
  bool keep_marks(const Table& table, std::uint32_t id);
  bool keep_counters(const Domain& domain);
  void undo(const Entry& step, const std::byte* value);
  void forget();

  EphemeralStore& store_;
  Buffer<Entry> steps_;
  Buffer<std::byte> values_;
  bool is_open_ = false;
  bool has_failed_ = false;
  /// Counts the statements.
  std::uint64_t statement_ = 0;
  std::vector<Kept> kept_of_tables_;
  std::vector<Kept> kept_of_domains_;

  // As of open().
  std::vector<std::size_t> event_counts_;
  Journal::Position notices_;
  Buffer<CommandBuffer::Promise> expired_promises_;
};

}  // namespace tidepool::detail
