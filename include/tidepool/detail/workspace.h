// Scratch memory for one run of a query, command or system: the sorters, heaps and hash tables of both
// back ends. It is kept between runs, so a warm run allocates nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>

#include "tidepool/detail/pointers.h"
#include "tidepool/detail/row_buffers.h"
#include "tidepool/detail/text.h"
#include "tidepool/type.h"

namespace tidepool::detail {

class World;
struct Run;

/// Held for one run. Runs may nest, and each gets scratch of its own.
class Workspace {
 public:
  Workspace(World& world, std::size_t buffers);
  /// For a system, which may be on a worker's thread.
  Workspace(const Run& run, std::size_t buffers);
  /// With scratch of the caller's own, which starts null and must not outlive `memory`.
  Workspace(Shared<void>& pool, Memory& memory, std::size_t buffers);
  /// For code that runs with no database.
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// `Kind` is a class of row_buffers.h. Each position has one of each.
  template <class Kind>
  Kind& buffer(std::size_t position) const {
    return std::get<Kind>(buffers_[position]);
  }

  /// Sets `text` to `first` and then `second`. It lasts until release_text() or the end of the run.
  Status make_text(std::string_view& text, std::string_view first, std::string_view second,
                   TextFunction function);
  /// The same for a scalar as the console shows it. `value` is the bytes of a guid or of binary, or else of
  /// an int64, a uint64 or a float. `is_as_sqlite` gives a double 15 digits and a point.
  Status format(std::string_view& text, TypeKind kind, std::string_view value, bool is_as_sqlite = false);
  void release_text();

  /// The failure to report when a buffer could not grow.
  Status out_of_memory() const;

 private:
  using Buffers = std::tuple<RowList, RowHashTable, BestRows, IntegerSet, RowsById>;
  struct Frame;
  struct Pool;

  char* take_text(std::size_t size);

  Shared<Pool> own_pool_;
  Pool* pool_;
  Frame* frame_ = nullptr;
  Buffers* buffers_ = nullptr;
};

}  // namespace tidepool::detail
