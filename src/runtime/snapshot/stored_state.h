// Encoded frame state, read by its own catalog. Nothing here knows today's schema.
#pragma once

#include <memory>

#include "src/runtime/snapshot/snapshot_format.h"
#include "storage/persistent/migration/staging.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {

class StoredState;

/// One table's rows. An event's id is its position, counted from 1.
class StoredRows {
 public:
  StoredRows(const StoredState& state, const TableInfo& table) : state_(state), info_(table) {}
  /// False if its ids and flags are damaged.
  bool parse();

  const TableInfo& info() const { return info_; }
  std::span<const StoredReader> readers() const { return readers_; }

  bool contains(std::uint32_t id) const { return test(id, 0); }
  /// False if there is no such row.
  bool flag(std::uint32_t id, std::size_t position) const { return test(id, 1 + position); }
  /// Ascending.
  template <class Visit>
  void each_id(Visit visit) const {
    for (const auto& [number, bitmaps] : chunks_) {
      for (const Word& word : words_in(number, bitmaps)) {
        for (const std::uint32_t id : SetBits(word.ids.bits, word.ids.first)) visit(id);
      }
    }
  }
  /// Each record lasts until the next is visited. It fails if the values are damaged.
  Status each(const RowVisitor& visit) const;
  /// The same, a word at a time.
  struct Word {
    IdWord ids;
    std::uint64_t enabled = 0;
    EventRange records;
  };
  Status each_word(const std::function<Status(const Word& word)>& visit) const;

 private:
  /// Those that have rows, with no records yet.
  std::vector<Word> words_in(std::uint32_t number, const std::byte* bitmaps) const;
  /// The ids, and then each flag, of a chunk's word that has `rank` words with rows before it.
  std::uint64_t bitmap(const std::byte* words, std::size_t rank, std::size_t position) const {
    return load<std::uint64_t>(words + (1 + rank * bitmaps_ + position) * sizeof(std::uint64_t));
  }
  bool test(std::uint32_t id, std::size_t position) const;

  const StoredState& state_;
  const TableInfo& info_;
  std::vector<StoredReader> readers_;
  /// For each word.
  std::size_t bitmaps_ = 0;
  std::map<std::uint32_t, const std::byte*> chunks_;
  /// Rows are mostly asked about in order.
  mutable std::pair<std::uint32_t, const std::byte*> recent_chunk_ = {kMaxEntityId, nullptr};
};

class StoredState {
 public:
  /// The parts must outlive it.
  static Result<std::unique_ptr<StoredState>> open(const Parts& parts, std::string title);

  const Parts& parts() const { return parts_; }
  const std::string& title() const { return title_; }
  const StateHead& head() const { return head_; }
  const Catalog& catalog() const { return catalog_; }
  const StoredRows& rows(TableIndex table) const { return rows_[table]; }
  Status damage() const { return damaged_state(title_); }

  /// Fills a domain that has never had an entity. Returns whether it is left out of scenes that it was in.
  Result<bool> read_domain(DomainIndex stored, Domain& domain, const EphemeralStore& store) const;

 private:
  StoredState(const Parts& parts, std::string title) : parts_(parts), title_(std::move(title)) {}
  Status read_head();

  const Parts& parts_;
  std::string title_;
  StateHead head_;
  Catalog catalog_;
  std::vector<StoredRows> rows_;
};

}  // namespace tidepool::detail
