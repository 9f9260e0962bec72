// A database's views: it gathers what has changed, updates them in order, and then tells their subscribers.
#pragma once

#include <memory>
#include <vector>

#include "src/runtime/views/step.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/subscription.h"

namespace tidepool::detail {

/// A view leaves out a row that faults, and has that fault as its status. One that runs out of memory or
/// cannot read a source is emptied, and the next change to a source makes it start again.
class Views final : CommitListener {
 public:
  using Subscriber = Callback<void(RowRef, RowRef)>;

  /// Fills them. The world's stores must be open.
  explicit Views(World& world);
  Views(const Views&) = delete;
  Views& operator=(const Views&) = delete;
  ~Views();

  Subscription subscribe(TableIndex view, Subscriber subscriber);
  /// As World::refresh_views().
  void follow_frame_state(bool was_replaced);

 private:
  class View;

  void on_written(TableIndex table, std::int64_t id) override;
  void on_transaction_ended() override;
  void update();

  World& world_;
  /// By TableIndex. Null for a table that no view reads.
  std::vector<std::unique_ptr<DirtyRows>> dirty_rows_;
  std::vector<TableIndex> sources_;
  std::vector<TableIndex> ephemeral_sources_;
  std::vector<std::unique_ptr<View>> views_;
  bool has_dirty_rows_ = false;
};

}  // namespace tidepool::detail
