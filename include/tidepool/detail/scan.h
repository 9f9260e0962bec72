// The loop behind every hand-written `each`: an AND of bitmaps, walked as runs of rows.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "tidepool/detail/calling.h"
#include "tidepool/row.h"

namespace tidepool::detail {

inline constexpr std::uint64_t kAllRows = ~std::uint64_t{0};

/// Whether the set bits form so many runs that visiting them one by one is quicker.
constexpr bool is_scattered(std::uint64_t bits) {
  std::uint64_t starts = bits & ~(bits << 1);
  for (int run = 0; run < 4; ++run) starts &= starts - 1;
  return starts != 0;
}

/// Passes `visit` the index of each row of a chunk. `mask(w)` gives word w's rows, for each w in `words`. A
/// run of rows, across words too, becomes one counted loop that the compiler can vectorise.
template <class Mask, class Visit>
void each_run(std::uint64_t words, Mask mask, Visit visit) {
  std::uint32_t word = 0;
  const auto next_word = [&] {
    word = lowest_bit(words);
    words &= words - 1;
    return mask(word);
  };
  for (std::uint64_t bits = 0; bits != 0 || words != 0;) {
    if (bits == 0) {
      bits = next_word();
    } else if (is_scattered(bits)) {
      for (; bits != 0; bits &= bits - 1) visit(word * kWordRows + lowest_bit(bits));
    } else {
      const std::uint32_t begin = word * kWordRows + lowest_bit(bits);
      bits |= bits - 1;
      while (bits == kAllRows && (words & (std::uint64_t{2} << word)) != 0) bits = next_word();
      const std::uint32_t end = word * kWordRows + static_cast<std::uint32_t>(std::countr_one(bits));
      bits &= bits + 1;
      TIDEPOOL_UNROLL_4
      for (std::uint32_t index = begin; index < end; ++index) visit(index);
    }
  }
}

/// What a term of a join does with its table.
enum class Role : std::uint8_t { row, row_even_if_disabled, present, absent, optional };

template <class Grant, class... Columns>
constexpr bool writes_in_place(ColumnList<Columns...> /*columns*/) {
  return !Grant::kWrites || ((!Grant::template kCovers<Columns::kMember> || Columns::kGuard == Guard::none ||
                              Columns::kGuard == Guard::engine) &&
                             ...);
}

/// One table of a join, and while the join runs, its chunk with the current number.
template <class Grant, Role kRole>
struct Term {
  using Domain = typename Grant::Traits::Domain;
  static constexpr bool kRequired = kRole != Role::absent && kRole != Role::optional;
  static constexpr bool kHasArgument = kRole != Role::present && kRole != Role::absent;
  static constexpr bool kSeesDisabled = kRole == Role::row_even_if_disabled;
  static constexpr bool kWritesInPlace = writes_in_place<Grant>(typename Grant::Traits::Columns{});

  explicit Term(World& world)
      : table(&world.table(Grant::Traits::kIndex)), view(table->view<Grant::Traits::kLayout>()) {
    if constexpr (Grant::kWrites) world.table(Grant::Traits::kIndex).expose();
  }

  void aim(std::uint32_t number) {
    chunk = &view.chunk(number);
    view.look_past(*chunk);
  }
  std::uint64_t words() const { return !kRequired ? kAllRows : kSeesDisabled ? chunk->used : chunk->summary; }
  std::uint64_t mask(std::uint32_t word) const {
    if constexpr (kRole == Role::optional) return kAllRows;
    return kRole == Role::absent ? ~chunk->visible[word]
           : kSeesDisabled       ? chunk->present[word]
                                 : chunk->visible[word];
  }

  auto argument(World* world, std::uint32_t first_id, std::uint32_t index) const {
    if constexpr (kRole == Role::optional) {
      return Found<Grant>(world, test_bit(chunk->visible, index) ? row(first_id, index) : RowRef{});
    } else {
      return make_ref<Grant>(world, row(first_id, index));
    }
  }

  // Without the masking that TableView::row() does, so that addresses are linear in the index.
  RowRef row(std::uint32_t first_id, std::uint32_t index) const {
    if constexpr (Grant::Traits::kLayout == Layout::aligned) return {chunk->block(), index, first_id + index};
    return view.row(*chunk, index);
  }

  const Table* table;
  TableView<Grant::Traits::kLayout> view;
  const Chunk* chunk = nullptr;
};

/// A term that wants a row in at least one of two places. `Others` is another such term, or a single one.
template <class First, class Others>
struct EitherTerm {
  using Domain = typename First::Domain;
  static_assert(std::is_same_v<Domain, typename Others::Domain>, "the tables of a join must share a domain");
  static constexpr bool kRequired = false;
  static constexpr bool kHasArgument = false;
  static constexpr bool kWritesInPlace = true;

  explicit EitherTerm(World& world) : first(world), others(world) {}

  void aim(std::uint32_t number) { first.aim(number), others.aim(number); }
  std::uint64_t words() const { return first.words() | others.words(); }
  std::uint64_t mask(std::uint32_t word) const { return first.mask(word) | others.mask(word); }

  First first;
  Others others;
};

template <class First, class... Others>
struct AnyTermOf {
  using Type = EitherTerm<Term<First, Role::present>, typename AnyTermOf<Others...>::Type>;
};
template <class Last>
struct AnyTermOf<Last> {
  using Type = Term<Last, Role::present>;
};

/// Calls `function` with the rows, preceded by the entity's handle if it takes one more argument.
template <class Domain, class Function, class... Rows>
void call_with_rows(Function& function, const Chunk& chunk, std::uint32_t index, Rows&... rows) {
  if constexpr (std::is_invocable_v<Function&, Rows&...>) {
    call_host(function, rows...);
  } else {
    static_assert(std::is_invocable_v<Function&, Handle<Domain>, Rows&...>,
                  "the function must take one `auto` for each row, after an optional handle");
    call_host(function, handle_cast<Domain>(chunk.handle_at(index)), rows...);
  }
}

template <class... Terms>
struct TermList {
  explicit TermList(World&) {}
  void aim(std::uint32_t) {}
  std::uint64_t words() const { return kAllRows; }
  std::uint64_t mask(std::uint32_t) const { return kAllRows; }
  const Table* smallest(const Table* so_far) const { return so_far; }
  template <class Finish, class... Rows>
  void gather(World*, std::uint32_t, std::uint32_t, Finish finish, Rows&... rows) const {
    finish(rows...);
  }
};

template <class Head, class... Tail>
struct TermList<Head, Tail...> {
  using Domain = typename Head::Domain;
  static_assert((std::is_same_v<Domain, typename Tail::Domain> && ...),
                "the tables of a join must share a domain");

  explicit TermList(World& world) : head(world), tail(world) {}
  void aim(std::uint32_t number) { head.aim(number), tail.aim(number); }
  std::uint64_t words() const { return head.words() & tail.words(); }
  std::uint64_t mask(std::uint32_t word) const { return head.mask(word) & tail.mask(word); }

  /// The required table with the fewest rows.
  const Table* smallest(const Table* so_far) const {
    if constexpr (Head::kRequired) {
      if (so_far == nullptr || head.table->size() < so_far->size()) so_far = head.table;
    }
    return tail.smallest(so_far);
  }

  template <class Finish, class... Rows>
  void gather(World* world, std::uint32_t first_id, std::uint32_t index, Finish finish, Rows&... rows) const {
    if constexpr (Head::kHasArgument) {
      auto row = head.argument(world, first_id, index);
      tail.gather(world, first_id, index, finish, rows..., row);
    } else {
      tail.gather(world, first_id, index, finish, rows...);
    }
  }

  Head head;
  TermList<Tail...> tail;
};

inline void count_rows(World& world, std::size_t rows) {
  if (Run* run = world.running(); run != nullptr && !world.is_shared()) run->rows += rows;
}

template <class... Terms, class Function>
void scan_slice(World& world, const Table& driver, Slice slice, Function& function) {
  using Domain = typename TermList<Terms...>::Domain;
  TermList<Terms...> terms(world);
  for (const Chunk* chunk : slice.chunks(driver.chunks())) {
    terms.aim(chunk->number);
    each_run(
        terms.words() & slice.words(*chunk), [&](std::uint32_t word) { return terms.mask(word); },
        [&function, &world, terms, chunk, first_id = chunk->first_id()](std::uint32_t index) {
          terms.gather(&world, first_id, index,
                       [&](auto&... rows) { call_with_rows<Domain>(function, *chunk, index, rows...); });
        });
  }
}

template <class... Terms>
const Table& start_scan(World& world) {
  static_assert((Terms::kRequired || ...), "a join needs at least one table whose rows are required");
  const Table& driver = *TermList<Terms...>(world).smallest(nullptr);
  count_rows(world, driver.size());
  return driver;
}

/// Visits each entity that satisfies every term, in id order.
template <class... Terms, class Function>
void scan(World& world, Function& function) {
  const Hold hold(world);
  scan_slice<Terms...>(world, start_scan<Terms...>(world), {}, function);
}

/// The same in slices, which the workers share.
template <class... Terms, class Function>
void parallel_scan(World& world, const Function& function) {
  static_assert((Terms::kWritesInPlace && ...),
                "parallel_each cannot write a column that the engine watches, such as an indexed one: narrow "
                "the Write to other columns");
  const Hold hold(world);
  const Table& driver = start_scan<Terms...>(world);
  const auto visit = [&](Slice slice) { scan_slice<Terms...>(world, driver, slice, function); };
  const auto visit_slice = [](const void* context, Slice slice) {
    Thrown thrown;
    catch_into(thrown, [&] { (*static_cast<decltype(&visit)>(context))(slice); });
    return thrown;
  };
  rethrow<Function>(world.share_rows(driver, visit_slice, &visit));
}

}  // namespace tidepool::detail
