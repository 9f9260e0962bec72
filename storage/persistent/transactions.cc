// Nested transactions over the three logs: what to undo, what to write, and the events to send.
#include <cassert>

#include "storage/ephemeral/packed_events.h"
#include "storage/persistent/saved_store.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

Status SavedStore::begin(std::string_view action, bool one_write) {
  TIDEPOOL_TRY(world_.may_restructure(action));
  TIDEPOOL_TRY(doom_);
  marks_.push_back({undos_.size(), change_pieces_.size(), changes_.size(), events_.size(),
                    world_writes_.size(), in_transaction() && !one_write});
  hold_reads();
  return {};
}

bool SavedStore::reserve_undo() { return undos_.make_room(); }

void SavedStore::push_undo(const Undo& undo) { undos_.push_reserved(undo); }

Status SavedStore::check_one_file(const SaveFile* file) const {
  if (written_file_ == nullptr || written_file_ == file) return {};
  return {Code::refused, "one transaction cannot write both the save and the content; use one for each"};
}

Status SavedStore::record_change(const StoredTable& table, std::int64_t id, const EncodedRow* before,
                                 const EncodedRow* after) {
  TIDEPOOL_TRY(check_one_file(table.file()));
  written_file_ = table.file();
  constexpr std::size_t kPieceBytes = 96 << 10;
  if (changes_.size() >= kPieceBytes) change_pieces_.push_back(std::exchange(changes_, {}));
  const std::size_t begin = changes_.size();
  append_change(changes_, table.shape(), id, before, after);
  if (table.resident() != nullptr) return {};
  doom_ = write_to_disk(std::string_view(changes_).substr(begin));
  mark_written(changes_, begin);
  return doom_;
}

// SQLite hears of a savepoint only once something is written under it.
Status SavedStore::write_to_disk(std::string_view change) {
  for (Mark& mark : marks_) {
    if (!mark.needs_savepoint || mark.has_savepoint) continue;
    TIDEPOOL_TRY(written_file_->run("SAVEPOINT nested"));
    mark.has_savepoint = true;
  }
  return written_file_->write(change);
}

Status SavedStore::commit() {
  assert(in_transaction());
  if (doom_.ok() && marks_.back().has_savepoint) doom_ = written_file_->run("RELEASE nested");
  Status status = doom_.ok() && marks_.size() == 1 ? commit_outermost() : doom_;
  if (status) {
    leave();
  } else {
    roll_back();
  }
  return status;
}

void SavedStore::join_change_pieces() {
  if (change_pieces_.empty()) return;
  change_pieces_.push_back(std::exchange(changes_, {}));
  std::size_t size = 0;
  for (const std::string& piece : change_pieces_) size += piece.size();
  changes_.reserve(size);
  for (std::string& piece : change_pieces_) changes_ += std::string(std::move(piece));
  change_pieces_.clear();
}

Status SavedStore::commit_to_file() {
  join_change_pieces();
  // The rows may hold ids of content that has come since the save last had its keys.
  const bool writes_save = written_file_ == save_.get();
  if (std::shared_ptr<WorldWrite> keys = writes_save ? content_ids_.unsaved_keys() : nullptr)
    world_writes_.push_back(std::move(keys));
  for (const std::shared_ptr<WorldWrite>& write : world_writes_)
    write->events.assign(events_.begin(), events_.end());
  if (!content_ids_.known().empty()) {
    for (std::size_t position = 0; position < undos_.size(); ++position)
      content_ids_.note(undos_[position].table->shape().index, undos_[position].id);
  }
  TIDEPOOL_TRY(content_ids_.check());
  if (written_file_ != nullptr) TIDEPOOL_TRY(written_file_->commit(changes_, world_writes_));
  if (writes_save) content_ids_.mark_saved();
  content_ids_.learn();
  return {};
}

// The events go first, because they can be taken back and a commit to the file cannot.
Status SavedStore::commit_outermost() {
  TIDEPOOL_TRY(send_events(world_.ephemeral(), unsent_events()));
  if (Status written = commit_to_file(); !written) {
    take_back_events(world_.ephemeral(), unsent_events());
    return written;
  }
  for (std::size_t position = 0; position < undos_.size(); ++position) {
    const Undo& write = undos_[position];
    write.table->make_final(write);
    if (listener_ != nullptr) listener_->on_written(write.table->shape().index, write.id);
  }
  undos_.clear();
  changes_.clear();
  events_.clear();
  world_writes_.clear();
  return {};
}

void SavedStore::roll_back() {
  assert(in_transaction() && marks_.back().undos <= undos_.size());
  const Mark mark = marks_.back();
  while (undos_.size() > mark.undos) {
    const Undo write = undos_.pop_back();
    write.table->undo(write);
  }
  if (change_pieces_.size() > mark.change_pieces) changes_ = std::move(change_pieces_[mark.change_pieces]);
  change_pieces_.resize(mark.change_pieces);
  changes_.resize(mark.changes);
  events_.truncate(mark.events);
  world_writes_.resize(mark.world_writes);
  if (doom_.ok() && mark.has_savepoint) doom_ = written_file_->run("ROLLBACK TO nested");
  if (doom_.ok() && mark.has_savepoint) doom_ = written_file_->run("RELEASE nested");
  if (marks_.size() == 1 && written_file_ != nullptr) written_file_->end();
  leave();
}

void SavedStore::leave() {
  constexpr std::size_t kMostBytesKept = 1 << 20;
  marks_.pop_back();
  release_reads();
  if (in_transaction()) return;
  written_file_ = nullptr;
  content_ids_.forget_writes();
  doom_ = {};
  if (changes_.capacity() > kMostBytesKept) changes_.shrink_to_fit();
  if (undos_.bytes() > kMostBytesKept) undos_.release();
  log_background_failure();
  if (listener_ != nullptr) listener_->on_transaction_ended();
}

Status SavedStore::send(TableIndex events, const std::byte* record) {
  return pack_event(events_, world_.ephemeral(), events, record);
}

Transaction::Transaction(World& world)
    : store_(world.saved_store()),
      status_(store_.begin("start a transaction", false)),
      is_open_(status_.ok()) {}

Transaction::~Transaction() {
  if (is_open_) store_.roll_back();
}

Status Transaction::send(TableIndex events, const std::byte* record) { return store_.send(events, record); }

Status Transaction::commit() {
  if (std::exchange(is_open_, false)) return store_.commit();
  return status_.ok() ? Status(Code::refused, "the transaction has already ended") : status_;
}

}  // namespace tidepool::detail
