// When events become readable and when they are dropped, for each of the three lifetimes.
#include "tidepool/detail/event_log.h"

#include <algorithm>

#include "storage/table/text_heap.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

EventLog::EventLog(Memory& memory, TextHeap& text, const Catalog& catalog, TableIndex index)
    : memory_(memory),
      text_(text),
      info_(catalog.tables[index]),
      layout_(lay_out_table(catalog, info_)),
      stride_(std::max<std::size_t>(record_size(), 1)),
      records_(memory),
      handles_(catalog, info_) {
  outgrown_.reserve(kMaxOutgrown);
}

std::size_t EventLog::bytes() const {
  std::size_t total = records_.bytes();
  for (const Buffer<std::byte>& buffer : outgrown_) total += buffer.bytes();
  return total;
}

Status EventLog::out_of_memory() const { return memory_.exhausted(concat(info_.name, " events")); }

Status EventLog::keep_text() {
  std::byte* const record = record_at(count_ - 1);
  Status status = check_text_sizes(info_, layout_, record);
  if (status.ok() && !text_.copy_all(record, layout_.text_offsets)) status = out_of_memory();
  if (!status.ok()) resize(count_ - 1);
  return status;
}

void EventLog::release_text(std::size_t begin, std::size_t end) {
  if (layout_.text_offsets.empty()) return;
  for (std::size_t position = begin; position < end; ++position)
    text_.release_all(record_at(position), layout_.text_offsets);
}

bool EventLog::reserve(std::size_t events) {
  if (events <= records_.capacity() / stride_) return true;
  Buffer<std::byte> grown(memory_);
  if (events > SIZE_MAX / stride_ || !grown.reserve(std::max(events * stride_, records_.capacity() * 2)))
    return false;
  if (!records_.empty()) std::memcpy(grown.extend(records_.size()), records_.data(), records_.size());
  records_.swap(grown);
  if (!grown.empty()) outgrown_.push_back(std::move(grown));
  return true;
}

void EventLog::add_reader(ReaderId reader) {
  const bool known = std::any_of(cursors_.begin(), cursors_.end(),
                                 [&](const Cursor& cursor) { return cursor.reader == reader; });
  if (info_.lifetime != EventLifetime::until_read || known) return;
  // An image has them in this order.
  cursors_.insert(std::ranges::upper_bound(cursors_, reader, {}, &Cursor::reader),
                  {reader, true, head_, head_});
}

void EventLog::renumber_readers(std::span<const ReaderId> successors) {
  for (Cursor& cursor : cursors_) cursor.reader = successors[cursor.reader];
  std::erase_if(cursors_, [](const Cursor& cursor) { return cursor.reader == kNoReader; });
  std::ranges::sort(cursors_, {}, &Cursor::reader);
}

void EventLog::set_listening(ReaderId reader, bool listening) {
  for (Cursor& cursor : cursors_) {
    if (cursor.reader == reader) cursor.listening = listening;
  }
}

EventRange EventLog::read(ReaderId reader) {
  for (Cursor& cursor : cursors_) {
    if (cursor.reader != reader) continue;
    // Workers ask again for the same reader, and must not write.
    if (cursor.next != published_) cursor.next = published_;
    return range(cursor.position, published_);
  }
  return pending();
}

void EventLog::truncate(std::size_t count) {
  release_text(std::max(count, head_), count_);
  resize(count);
}

void EventLog::resize(std::size_t count) {
  count_ = count;
  records_.truncate(count * stride_);
}

void EventLog::rewind(std::size_t count) {
  truncate(count);
  for (Cursor& cursor : cursors_) cursor.next = cursor.position;
}

// An `until_read` table that no system reads keeps each frame's events for the host, and no longer.
void EventLog::open_frame() {
  if (info_.lifetime == EventLifetime::until_read && cursors_.empty()) drop_before(published_);
}

void EventLog::start_frame() {
  if (info_.lifetime != EventLifetime::next_frame) return;
  drop_before(published_);
  published_ = count_;
}

void EventLog::finish_boundary() {
  outgrown_.clear();
  settled_ = count_;
  if (info_.lifetime != EventLifetime::until_read) return;
  published_ = count_;
  if (cursors_.empty()) return;
  std::size_t oldest = published_;
  for (Cursor& cursor : cursors_) {
    if (cursor.next != cursor.position || !cursor.listening) cursor.lag = {.missed = cursor.lag.missed};
    cursor.position = cursor.next = cursor.listening ? cursor.next : published_;
    oldest = std::min(oldest, cursor.position);
  }
  drop_before(oldest);
}

// Only frames that add to the backlog count, so one burst is kept whole however long its reader stays away.
bool EventLog::limit_backlog(ReaderId reader, std::size_t limit, std::uint64_t patience) {
  Cursor& cursor = *std::ranges::find(cursors_, reader, &Cursor::reader);
  const std::size_t backlog = published_ - cursor.next;
  if (backlog <= limit || backlog <= cursor.lag.backlog) return false;
  cursor.lag.backlog = backlog;
  if (++cursor.lag.frames <= patience) return false;
  cursor.position = cursor.next = published_ - limit;
  cursor.lag.backlog = limit;
  cursor.lag.missed += backlog - limit;
  return cursor.lag.frames == patience + 1;
}

void EventLog::close_frame() {
  published_ = count_;
  is_closed_ = true;
}

void EventLog::end_frame() {
  if (std::exchange(is_closed_, false)) return drop_before(published_);
  reset();
}

void EventLog::reset() {
  truncate(0);
  head_ = published_ = settled_ = 0;
  for (Cursor& cursor : cursors_) cursor = {cursor.reader, cursor.listening};
}

// The living records move to the front only once the dead are as many, which keeps the cost amortised.
void EventLog::drop_before(std::size_t position) {
  release_text(std::exchange(head_, position), position);
  if (head_ == 0 || head_ * 2 < count_) return;
  std::memmove(records_.data(), records_.data() + head_ * stride_, (count_ - head_) * stride_);
  resize(count_ - head_);
  published_ -= head_;
  settled_ -= std::min(settled_, head_);
  for (Cursor& cursor : cursors_) {
    cursor.position -= head_;
    cursor.next -= head_;
  }
  head_ = 0;
}

}  // namespace tidepool::detail
