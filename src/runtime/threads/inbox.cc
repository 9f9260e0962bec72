// A ring of events behind a mutex, which the frame loop holds only to count them and to free their slots.
#include "tidepool/inbox.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "src/runtime/threads/attachment.h"

namespace tidepool {
namespace detail {

class InboxState final : public FrameHook {
 public:
  struct Requests {
    std::optional<bool> paused = {};
    std::optional<double> time_scale = {};
    std::uint64_t steps = 0;
  };

  using Command = Callback<void(World*, const Status&)>;

  InboxState(const World& world, std::size_t capacity)
      : program_(world.shared_program()), capacity_(capacity) {
    layouts_.resize(world.catalog().tables.size());
    for (TableIndex table = 0; table < layouts_.size(); ++table) {
      if (world.catalog().tables[table].kind != TableKind::event) continue;
      layouts_[table] = world.events(table).layout();
      if (!layouts_[table]->text_offsets.empty() && texts_ == nullptr) {
        texts_ = allocate_zeros<std::vector<std::byte>>(capacity_);
        lacks_texts_ = texts_ == nullptr;
      }
      stride_ = std::max(stride_, world.events(table).record_size());
    }
    tables_ = allocate_zeros<TableIndex>(capacity_);
    records_ = allocate_zeros<std::byte>(capacity_, stride_);
  }

  bool has_memory() const { return tables_ != nullptr && records_ != nullptr && !lacks_texts_; }

  Status send(TableIndex table, const std::byte* record, std::size_t size) {
    if (table >= layouts_.size() || !layouts_[table] || layouts_[table]->record.size != size)
      return {Code::invalid_argument, "cannot send an event that belongs to another schema"};
    TIDEPOOL_TRY(check_text_sizes(program_->catalog.tables[table], *layouts_[table], record));
    const std::lock_guard<std::mutex> lock(mutex_);
    if (is_closed_) return closed();
    if (size_ == capacity_) {
      return {Code::busy, concat("the inbox is full with ", capacity_,
                                 " events; send again after a tick, or open it with a larger capacity")};
    }
    const std::size_t slot = (head_ + size_) % capacity_;
    tables_[slot] = table;
    std::copy_n(record, size, &records_[slot * stride_]);
    if (const std::span<const std::uint32_t> offsets = layouts_[table]->text_offsets; !offsets.empty()) {
      texts_[slot].resize(text_bytes(record, offsets));
      copy_text(record, offsets, texts_[slot].data());
      point_at_text(&records_[slot * stride_], offsets, texts_[slot].data());
    }
    ++size_;
    return {};
  }

  Status request(const Requests& more) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (is_closed_) return closed();
    if (more.paused.has_value()) requests_.paused = more.paused;
    if (more.time_scale.has_value()) requests_.time_scale = more.time_scale;
    requests_.steps += more.steps;
    return {};
  }

  void post(Command command) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (!is_closed_ && commands_.size() < capacity_) return commands_.push_back(std::move(command));
    const Status refusal =
        is_closed_ ? closed()
                   : Status(Code::busy,
                            concat("the inbox is full with ", capacity_,
                                   " commands; send again after a frame, or open it with a larger capacity"));
    lock.unlock();
    command(nullptr, refusal);
  }

  void refuse_commands(const Status& refusal) {
    for (const Command& command : take_commands()) command(nullptr, refusal);
  }

  bool take_requests(World& world) override {
    for (const Command& command : take_commands()) command(&world, {});
    const std::lock_guard<std::mutex> lock(mutex_);
    if (requests_.paused.has_value()) world.runner().set_paused(*requests_.paused);
    if (requests_.time_scale.has_value()) world.runner().clock().set_time_scale(*requests_.time_scale);
    requests_.paused.reset();
    requests_.time_scale.reset();
    if (requests_.steps == 0) return false;
    --requests_.steps;
    return true;
  }

  // Senders leave the occupied slots alone, and only this moves `head_`, so both are read without the lock.
  void deliver_input(World& world) override {
    const std::size_t due = waiting();
    std::size_t delivered = 0;
    for (; delivered < due; ++delivered) {
      const std::size_t slot = (head_ + delivered) % capacity_;
      if (append_input(world, tables_[slot], &records_[slot * stride_])) continue;
      if (!is_stalled_) {
        const Status cause = world.events(tables_[slot]).out_of_memory();
        world.log(LogLevel::warning,
                  concat(cause.message(), " (the inbox keeps its events for a later tick)"));
      }
      break;
    }
    is_stalled_ = delivered < due;
    if (delivered == 0) return;
    finish_boundary(world.ephemeral());
    const std::lock_guard<std::mutex> lock(mutex_);
    head_ = (head_ + delivered) % capacity_;
    size_ -= delivered;
  }

  void on_closing() override {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      is_closed_ = true;
    }
    refuse_commands(closed());
  }

 private:
  static Status closed() { return {Code::refused, "cannot use an inbox: its database is closed"}; }

  std::vector<Command> take_commands() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return std::exchange(commands_, {});
  }

  std::size_t waiting() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return size_;
  }

  Shared<const Program> program_;
  std::size_t capacity_;
  std::size_t stride_ = 1;
  /// By TableIndex, for the event tables.
  std::vector<std::optional<TableLayout>> layouts_;
  std::unique_ptr<TableIndex[]> tables_;
  std::unique_ptr<std::byte[]> records_;
  /// Each slot's text, if any event has some.
  std::unique_ptr<std::vector<std::byte>[]> texts_;
  bool lacks_texts_ = false;
  /// Whether the last delivery ran out of memory, which is logged once.
  bool is_stalled_ = false;

  /// Guards what follows.
  std::mutex mutex_;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
  Requests requests_;
  std::vector<Command> commands_;
  bool is_closed_ = false;
};

}  // namespace detail

Result<Inbox> Inbox::open(Database& database, const InboxOptions& options) {
  detail::World& world = database.world();
  TIDEPOOL_TRY(detail::check_may_attach(world, "open an inbox"));
  TIDEPOOL_TRY(detail::check_capacity("an inbox", options.capacity));
  const auto state = std::make_shared<detail::InboxState>(world, options.capacity);
  if (!state->has_memory()) {
    return Status(Code::out_of_memory, detail::concat("out of memory for an inbox of ", options.capacity,
                                                      " events; give it a smaller capacity"));
  }
  const auto end = [attached = detail::attach_hook(world, state)](detail::InboxState* /*same*/) {
    attached->refuse_commands(
        {Code::refused, "the command did not run: the last copy of its inbox ended first"});
  };
  return Inbox(std::shared_ptr<detail::InboxState>(state.get(), end));
}

Status Inbox::send_record(TableIndex table, const std::byte* record, std::size_t size) const {
  return state_->send(table, record, size);
}

void Inbox::post(detail::InboxState::Command command) const { state_->post(std::move(command)); }

Status Inbox::pause() const { return state_->request({.paused = true}); }
Status Inbox::resume() const { return state_->request({.paused = false}); }
Status Inbox::step() const { return state_->request({.steps = 1}); }

Status Inbox::set_time_scale(double scale) const {
  TIDEPOOL_TRY(detail::check_time_scale(scale));
  return state_->request({.time_scale = scale});
}

}  // namespace tidepool
