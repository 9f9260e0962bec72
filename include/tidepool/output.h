// The way out of a database to another thread: a query's rows as they stood at the end of a frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "tidepool/database.h"
#include "tidepool/detail/output_page.h"
#include "tidepool/detail/results.h"

namespace tidepool {

struct OutputOptions {
  /// For the log.
  std::string name = "output";
  /// The most rows of one frame. Ordinals are below it.
  std::size_t capacity = 0;
};

/// One frame's rows. They last, unchanged, until their Output is read again or destroyed.
template <class Row, auto kOrdinal = nullptr>
class Published {
 public:
  explicit Published(const detail::OutputPage& page) : page_(page) {}

  /// What the frame's `frame_end` systems saw. Until a frame is published, `frame` is -1 and there are no
  /// rows.
  const Frame& time() const { return page_.time; }
  /// In the query's order.
  std::span<const Row> rows() const { return {reinterpret_cast<const Row*>(page_.rows), page_.size}; }

  /// The row with this ordinal, or null.
  const Row* find(std::int64_t ordinal) const {
    static_assert(std::is_member_object_pointer_v<decltype(kOrdinal)>,
                  "find() needs an ordinal column, as in Output<query, &query::Row::column>");
    if (static_cast<std::uint64_t>(ordinal) >= page_.capacity) return nullptr;
    const std::size_t position = page_.positions[ordinal];
    if (position >= page_.size) return nullptr;
    const Row* const row = rows().data() + position;
    return static_cast<std::int64_t>(row->*kOrdinal) == ordinal ? row : nullptr;
  }

 private:
  detail::OutputPage page_;
};

/// Runs a compiled query, as in `Output<game::sprites>`, at the end of each frame that had no fault, and
/// publishes its rows to one reading thread. `kOrdinal` may name an integer column whose values are distinct
/// and from 0 to the capacity - 1. A frame with too many rows or a bad ordinal publishes nothing, and the log
/// says why. Any thread may destroy an Output, and it may outlast its database.
template <class Tag, auto kOrdinal = nullptr>
class Output {
 public:
  using Row = typename Tag::Row;

  /// On the database's thread, outside a system. `arguments` are the query's, and are copied. Room for three
  /// frames is taken now, from `operator new`. Elsewhere it fails with Code::refused.
  template <class... Arguments>
  static Result<Output> open(Database& database, const OutputOptions& options, Arguments... arguments) {
    Result<std::shared_ptr<detail::OutputState>> state = detail::open_output(
        database.world(),
        {options.name, options.capacity, sizeof(Row), kHasOrdinals, make_fill(kept(arguments)...)});
    if (!state) return std::move(state).status();
    return Output(std::move(*state));
  }
  Output(Output&&) noexcept = default;
  Output& operator=(Output&&) noexcept = default;

  /// The newest frame that was published. It takes no lock and never waits. One thread at a time may read.
  Published<Row, kOrdinal> read() { return Published<Row, kOrdinal>(detail::newest_page(*state_)); }

  /// The frames left out for too many rows, a bad ordinal or a failure of the query. From any thread.
  std::uint64_t skipped_frames() const { return detail::skipped_frames_of(*state_); }

 private:
  static_assert(
      std::is_same_v<Row, typename Tag::RowView> && std::is_trivially_copyable_v<Row>,
      "an output's rows have a fixed size: select no `string`, `binary` or list, though `string(N)` will do");
  static_assert(alignof(Row) <= alignof(std::max_align_t));
  static constexpr bool kHasOrdinals = !std::is_null_pointer_v<decltype(kOrdinal)>;

  explicit Output(std::shared_ptr<detail::OutputState> state) : state_(std::move(state)) {}

  template <class Argument>
  static auto kept(const Argument& argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      return std::string(argument);
    } else {
      return detail::owned(argument);
    }
  }

  template <class... Arguments>
  static detail::OutputFill make_fill(Arguments... arguments) {
    return detail::OutputFill([arguments...](detail::World& world, detail::OutputDraft& draft) {
      const auto keep = [&draft](const Row& row) { Output::add_row(draft, row); };
      draft.query_status = detail::QueryTraits<Tag>::run(world, arguments..., keep);
    });
  }

  static void add_row(detail::OutputDraft& draft, const Row& row) {
    detail::OutputPage& page = draft.page;
    if (draft.flaw != detail::OutputFlaw::nothing) return;
    if (page.size == page.capacity) {
      draft.flaw = detail::OutputFlaw::overflow;
      return;
    }
    if constexpr (kHasOrdinals) {
      static_assert(std::is_integral_v<std::remove_cvref_t<decltype(row.*kOrdinal)>>,
                    "an ordinal is an integer column that is not nullable");
      draft.ordinal = static_cast<std::int64_t>(row.*kOrdinal);
      if (static_cast<std::uint64_t>(draft.ordinal) >= page.capacity) {
        draft.flaw = detail::OutputFlaw::ordinal_out_of_range;
        return;
      }
      if (Published<Row, kOrdinal>(page).find(draft.ordinal) != nullptr) {
        draft.flaw = detail::OutputFlaw::ordinal_repeated;
        return;
      }
      page.positions[draft.ordinal] = static_cast<std::uint32_t>(page.size);
    }
    std::memcpy(page.rows + page.size * sizeof(Row), &row, sizeof(Row));
    ++page.size;
  }

  std::shared_ptr<detail::OutputState> state_;
};

}  // namespace tidepool
