// How Tidepool reports failure: a Status, or a Result that holds a value or a Status.
#pragma once

#include <cstdint>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace tidepool {

/// The kind of a failure. Branch on this; messages are for people and may be reworded.
enum class Code : std::uint8_t {
  ok,
  invalid_argument,    ///< A value that the call can never accept.
  not_found,           ///< No such row, name or file.
  already_exists,      ///< A repeated key, or a row attached twice.
  stale_handle,        ///< The handle's entity is gone.
  constraint,          ///< A relation, hierarchy, bucket range or `max_capacity` would be broken.
  overflow,            ///< A number or text does not fit its type.
  division_by_zero,    ///< Integer, fixed-point or decimal division by zero.
  out_of_range,        ///< An array index past the end.
  requirement_failed,  ///< A command's `require` was false. Status::name() says which.
  refused,             ///< Not allowed at this moment, such as a transaction inside a system.
  schedule,            ///< Systems that conflict without an order, or an order with a cycle.
  compile,             ///< Text that does not compile. Status::name() is the first diagnostic's code.
  out_of_memory,       ///< The allocator or `memory_limit` refused. Nothing was changed.
  busy,                ///< Another connection holds the file, or the write queue is full. Try again.
  io,                  ///< The file system failed.
  corrupt,             ///< A file that is damaged or is no database.
  incompatible,        ///< A file or generated code that belongs to another schema or version.
  conflict,            ///< Another program changed the save while it was open. Open it again.
  limit_exceeded,      ///< A prepared statement needed more work or memory than it may use.
  interrupted,         ///< A prepared statement's interrupt flag was set.
  exception,           ///< A function of the host's threw. The message has the exception's what().
};

/// The code's spelling, such as "stale_handle".
std::string_view to_string(Code code);

/// Success, or a code with a message. Success is one null pointer, so it costs nothing to return.
class [[nodiscard]] Status {
 public:
  Status() = default;
  /// A failure, which owns copies of its texts. It is a plain value that may go to any thread.
  Status(Code code, std::string message, std::string name = {});
  Status(const Status& other);
  Status(Status&& other) noexcept : failure_(std::exchange(other.failure_, nullptr)) {}
  Status& operator=(Status other) noexcept {
    std::swap(failure_, other.failure_);
    return *this;
  }
  ~Status() {
    if (failure_ != nullptr) release();
  }

  bool ok() const { return failure_ == nullptr; }
  explicit operator bool() const { return ok(); }
  /// Code::ok on success.
  Code code() const;
  /// The cause and the way out. Empty on success. The reference lasts as long as this Status.
  const std::string& message() const;
  /// The name of a failed `require`, or a diagnostic's code; otherwise the spelling of code().
  std::string_view name() const;

 private:
  struct Failure;
  void release();

  Failure* failure_ = nullptr;
};

namespace detail {
/// Prints the failure and aborts: reading the value of a failed Result is a bug in the caller.
[[noreturn]] void abort_on_missing_value(const Status& status);
/// What a Result holds if it was made from a success, and so has no value.
Status no_value();
}  // namespace detail

/// A value, or the Status that says why there is none. Test it before `*` or `->`.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(const T& value) : value_(value), has_value_(true) {}
  Result(T&& value) : value_(std::move(value)), has_value_(true) {}
  /// `status` must be a failure. A success becomes `invalid_argument`.
  Result(Status status) : status_(std::move(status)) {
    if (status_.ok()) status_ = detail::no_value();
  }
  Result(const Result& other) requires std::is_copy_constructible_v<T> : status_(other.status_) {
    if (other.has_value_) emplace(other.value_);
  }
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it follows T.
  Result(Result&& other) noexcept(std::is_nothrow_move_constructible_v<T>)
      : status_(std::move(other.status_)) {
    if (other.has_value_) emplace(std::move(other.value_));
  }
  Result& operator=(Result other) noexcept(std::is_nothrow_move_constructible_v<T>) {
    if (std::exchange(has_value_, false)) value_.~T();
    if (other.has_value_) emplace(std::move(other.value_));
    status_ = std::move(other.status_);
    return *this;
  }
  ~Result() {
    if (has_value_) value_.~T();
  }

  bool ok() const { return has_value_; }
  explicit operator bool() const { return ok(); }
  /// Success if there is a value.
  const Status& status() const& { return status_; }
  Status status() && { return std::move(status_); }

  /// Each of these prints the failure and aborts if there is no value.
  T& value() & { return require_value(), value_; }
  const T& value() const& { return require_value(), value_; }
  /// Returns by value, so that `for (auto& row : *db.query())` does not dangle.
  T value() && { return require_value(), std::move(value_); }
  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(*this).value(); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  template <class Value>
  void emplace(Value&& value) {
    // As std::addressof() would, whose header is slow to compile.
    ::new (const_cast<char*>(&reinterpret_cast<const char&>(value_))) T(std::forward<Value>(value));
    has_value_ = true;
  }
  void require_value() const {
    if (!ok()) detail::abort_on_missing_value(status_);
  }

  // A std::optional would cost more to compile than all the rest of this class.
  union {
    T value_;
  };
  bool has_value_ = false;
  Status status_;
};

}  // namespace tidepool

/// Returns from the enclosing function if `expression`, a Status, is a failure.
#define TIDEPOOL_TRY(...)                                                                                  \
  do {                                                                                                     \
    if (::tidepool::Status tidepool_status = (__VA_ARGS__); !tidepool_status.ok()) return tidepool_status; \
  } while (false)

/// Declares `name` as the value of a Result, or returns its failure from the enclosing function.
#define TIDEPOOL_TRY_VALUE(name, ...)                                \
  auto name##_result = (__VA_ARGS__);                                \
  if (!name##_result.ok()) return std::move(name##_result).status(); \
  auto& name = *name##_result
