// Where one worker keeps what its runs record, send and count, until the owner merges that in row order.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/table/text_heap.h"
#include "tidepool/detail/ephemeral_store.h"
#include "tidepool/detail/program.h"

namespace tidepool::detail {

/// All that a system puts out besides its stores to rows.
struct Products {
  bool records = false;
  std::vector<TableIndex> events;
  std::span<const Sharing::Counter> counters;

  static Products of(const Catalog& catalog, const SystemInfo& system, const Sharing& sharing);
};

class alignas(kBlockAlignment) WorkerBuffer {
 public:
  struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  /// Where one run's products lie on its worker buffer. The vectors follow those of Products.
  struct Receipt {
    Range effects;
    Range promises;
    std::vector<Range> events;
    std::vector<std::uint64_t> counts;
  };

  explicit WorkerBuffer(EphemeralStore& store);

  const Outputs& outputs() const { return outputs_; }

  /// On the owner's thread, before any worker starts.
  void prepare(const Products& products);
  /// On the worker's thread, around each run.
  void open(const Products& products, Receipt& receipt);
  void close(const Products& products, Receipt& receipt);
  /// On the owner's thread again: adds the run's products to the store, as if they had been made there.
  Status merge(const Products& products, const Receipt& receipt);

  /// Empties the worker buffers. With `keep_pace`, gives each the room for what they all held, since any
  /// worker may get any rows next time.
  static void clear(std::span<const std::unique_ptr<WorkerBuffer>> worker_buffers, const Products& products,
                    bool keep_pace);

 private:
  void renumber_effects(std::size_t first, std::uint32_t shift);
  void renumber(std::byte* cell, std::uint32_t shift) const;

  EphemeralStore& store_;
  CommandBuffer commands_;
  /// For the events that wait here.
  TextHeap text_{store_.memory()};
  /// These go by TableIndex, and are filled as systems need them.
  std::vector<std::unique_ptr<EventLog>> logs_;
  std::vector<EventLog*> events_;
  std::vector<std::vector<std::byte>> copies_;
  std::vector<std::byte*> singletons_;
  Outputs outputs_;
};

}  // namespace tidepool::detail
