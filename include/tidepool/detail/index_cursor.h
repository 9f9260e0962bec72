// Reads an index of any family, in a table of either store.
//
// An index holds row numbers: an entity's id in a frame table, and a slot in a resident one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tidepool::detail {

class Index;

inline constexpr std::uint32_t kNoSlot = ~std::uint32_t{0};

/// One column of an index key: a bool, enum, fixed-point or time value as its stored integer, and a guid
/// as its 16 bytes. An integer's signedness need not be the column's, and its value need not fit.
class KeyPart {
 public:
  KeyPart() : KeyPart(std::int64_t{0}) {}
  KeyPart(std::int64_t value) : signed_(value), kind_(Kind::signed_integer) {}
  KeyPart(std::uint64_t value) : unsigned_(value), kind_(Kind::unsigned_integer) {}
  KeyPart(double value) : real_(value), kind_(Kind::real) {}
  KeyPart(std::string_view value) : bytes_(value), kind_(Kind::bytes) {}

  /// Each is null for a part of another kind.
  const std::int64_t* as_signed() const { return kind_ == Kind::signed_integer ? &signed_ : nullptr; }
  const std::uint64_t* as_unsigned() const { return kind_ == Kind::unsigned_integer ? &unsigned_ : nullptr; }
  const double* as_real() const { return kind_ == Kind::real ? &real_ : nullptr; }
  const std::string_view* as_bytes() const { return kind_ == Kind::bytes ? &bytes_ : nullptr; }

  template <class Visit>
  auto visit(Visit visit) const {
    if (kind_ == Kind::signed_integer) return visit(signed_);
    if (kind_ == Kind::unsigned_integer) return visit(unsigned_);
    return kind_ == Kind::real ? visit(real_) : visit(bytes_);
  }

 private:
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, real, bytes };

  // Every file of a game includes this, and a std::variant is slow to compile.
  union {
    std::int64_t signed_;
    std::uint64_t unsigned_;
    double real_;
    std::string_view bytes_;
  };
  Kind kind_;
};

/// The rows of an index whose first columns are `equal`, and whose next column is within the bounds. They
/// come in key order and then id order, or the reverse. Nulls are first, NaN is last, and -0 is 0.
/// A `lookup`, `unique` or `bucketed` index needs all of its columns in `equal`.
struct KeyRange {
  struct Bound {
    /// Null for no bound.
    const KeyPart* value = nullptr;
    bool inclusive = true;
  };
  std::uint32_t index = 0;
  std::span<const KeyPart> equal = {};
  Bound lower = {};
  Bound upper = {};
  bool descending = false;
};

/// Gives rows in runs, so that a loop over them makes no call for each. The index must not change meanwhile.
/// Reading changes nothing in the index, so any number of threads may have cursors on one.
class IndexCursor {
 public:
  /// Where a walk is. The index's family gives its members their meaning.
  struct Walk {
    static constexpr std::size_t kBufferRows = 128;

    /// Gives the next run, which is empty only at the end. Null if there is no more.
    std::span<const std::uint32_t> (*advance)(Walk& walk) = nullptr;
    const void* source;
    std::uint64_t limit;
    std::uint32_t node;
    std::uint32_t position;
    std::uint32_t last_node;
    std::uint32_t last_position;
    bool descending;
    /// For the runs that do not lie in the index in the right order.
    std::uint32_t buffer[kBufferRows];
  };

  /// It keeps its place in registers, which next() cannot.
  class Iterator {
   public:
    explicit Iterator(IndexCursor& cursor) : cursor_(&cursor) { refill(); }

    std::uint32_t operator*() const { return *at_; }
    void operator++() {
      if (++at_ == end_) refill();
    }
    bool operator!=(std::nullptr_t /*end*/) const { return at_ != end_; }

   private:
    void refill() {
      const std::span<const std::uint32_t> run = cursor_->next_run();
      at_ = run.data();
      end_ = at_ + run.size();
    }

    IndexCursor* cursor_;
    const std::uint32_t* at_;
    const std::uint32_t* end_;
  };

  /// Has no rows. NOLINTNEXTLINE(modernize-use-equals-default): that would let `{}` clear the buffer.
  IndexCursor() {}
  /// `range.index` is ignored. The keys need not outlive the call.
  IndexCursor(const Index& index, const KeyRange& range) { open(index, range); }
  IndexCursor(const Index& index, KeyPart key) { open(index, {.equal = {&key, 1}}); }
  IndexCursor(const IndexCursor&) = delete;
  IndexCursor& operator=(const IndexCursor&) = delete;

  void open(const Index& index, const KeyRange& range);
  /// For storage/table: ends the walk, and gives it to be started afresh.
  Walk& restart() {
    at_ = end_ = nullptr;
    walk_.advance = nullptr;
    return walk_;
  }
  /// For storage/table: makes these the next rows.
  void serve(std::span<const std::uint32_t> run) {
    at_ = run.data();
    end_ = at_ + run.size();
  }

  /// kNoSlot at the end.
  std::uint32_t next() {
    if (at_ == end_) {
      serve(advance());
      if (at_ == end_) return kNoSlot;
    }
    return *at_++;
  }
  /// Empty at the end. The rows last until the next call.
  std::span<const std::uint32_t> next_run() {
    if (at_ == end_) return advance();
    const std::span<const std::uint32_t> rest(at_, end_);
    at_ = end_;
    return rest;
  }
  /// False if the last run has been given.
  bool may_have_more() const { return at_ != end_ || walk_.advance != nullptr; }
  Iterator begin() { return Iterator(*this); }
  static std::nullptr_t end() { return nullptr; }

  /// In an ordered index: goes on after the rows that share the first `columns` columns with `row`, which is
  /// of the last run.
  void skip_group(const Index& index, std::uint32_t row, std::uint32_t columns);

 private:
  std::span<const std::uint32_t> advance() {
    return walk_.advance != nullptr ? walk_.advance(walk_) : std::span<const std::uint32_t>();
  }

  const std::uint32_t* at_ = nullptr;
  const std::uint32_t* end_ = nullptr;
  Walk walk_;
};

}  // namespace tidepool::detail
