// Statements given as text at run time, for consoles, mods and tools. Link `tidepool-compiler` to use it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/database.h"
#include "tidepool/detail/calling.h"
#include "tidepool/detail/loose_value.h"
#include "tidepool/detail/plain_cells.h"
#include "tidepool/detail/results.h"
#include "tidepool/run_limits.h"

namespace tidepool {

namespace detail {
struct LooseLayout;
struct KeptRows;
class PreparedState;
}  // namespace detail

/// A parameter, or a column of a result. A struct or array counts as its scalars, such as `at.x` and
/// `slots[2]`.
struct ValueInfo {
  std::string name;
  Type type;
};

/// One row of a result. It and its text last until the callback returns, or as long as its ResultRows.
class ResultRow {
 public:
  /// T is a number, bool, enum, std::string, std::string_view, span or vector of bytes, vector of a list's
  /// elements, handle, or one of Tidepool's scalars, perhaps in a std::optional or Nullable. It fails if
  /// there is no such column, if the column is of another sort, if the value does not fit, or if it is null
  /// and T is not optional.
  template <class T>
  Result<T> get(std::size_t position) const {
    using Value = typename detail::OptionalOf<T>::Value;
    if constexpr (detail::kIsReadPlainly<Value>) {
      if (Value plain{}; cells_->read_plainly(position, record_, plain)) [[likely]]
        return T(plain);
    }
    detail::LooseValue value = detail::loose_type<Value>();
    TIDEPOOL_TRY(read(position, detail::OptionalOf<T>::value, value));
    if constexpr (detail::OptionalOf<T>::value) {
      if (value.is_null) return T();
    }
    return T(detail::tighten<Value>(value));
  }
  /// A name that matches no column exactly may differ from one in case.
  template <class T>
  Result<T> get(std::string_view name) const {
    const Result<std::size_t> position = position_of(name);
    if (!position) return position.status();
    return get<T>(*position);
  }

  /// Like the next two, it fails if there is no such column.
  Result<bool> is_null(std::size_t position) const;
  /// Any value as the command line prints it.
  Result<std::string> format(std::size_t position) const;
  Result<std::size_t> position_of(std::string_view name) const;
  /// They last as long as the row.
  std::span<const ValueInfo> columns() const;

 private:
  friend class detail::PreparedState;

  ResultRow(const detail::PlainCells& cells, const std::byte* record) : cells_(&cells), record_(record) {}
  const detail::LooseLayout& layout() const;
  /// `value` comes in as the type that is wanted.
  Status read(std::size_t position, bool may_be_null, detail::LooseValue& value) const;

  /// Part of a LooseLayout.
  const detail::PlainCells* cells_;
  const std::byte* record_;
};

/// All the rows of one run. They depend on neither the statement nor the database.
class ResultRows {
 public:
  std::size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  /// `position` must be below size().
  const ResultRow& operator[](std::size_t position) const { return rows_[position]; }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

 private:
  friend class detail::PreparedState;

  std::shared_ptr<const detail::KeptRows> kept_;
  std::vector<ResultRow> rows_;
};

struct PrepareOptions {
  /// Parameters whose types their uses do not tell, as a schema would write them: "least: long, owner: int?".
  std::string parameters = {};
  /// Without it, a statement or command that writes any table is refused.
  bool allow_writes = false;
  RunLimits limits = {};
};

/// A planned statement, to run any number of times on its database's thread. It is refused inside a system,
/// inside its own callback, and once the database is closed. After a reload, its next run plans it again.
class PreparedStatement {
 public:
  PreparedStatement(PreparedStatement&&) noexcept = default;
  PreparedStatement& operator=(PreparedStatement&&) noexcept = default;

  /// Both last as long as the statement.
  std::span<const ValueInfo> parameters() const;
  std::span<const ValueInfo> columns() const;
  /// The plan, as `tidepool explain` prints it.
  std::string explain() const;

  /// Gives a parameter, named with or without its `@`, a value for all later runs. It takes what
  /// ResultRow::get() gives, and std::nullopt. Text is copied, and is parsed for an enum, a time, a guid, a
  /// list or a fixed-point number. A value of another sort, or one that does not fit, fails and changes
  /// nothing.
  template <class T>
  Status bind(std::string_view name, const T& value) {
    return bind_loose(name, detail::loosen(value));
  }

  /// Both fail if a parameter has no value. A run that fails or passes one of its limits has changed nothing.
  Result<ResultRows> run();
  /// Passes `visit` each ResultRow. A query in memory allocates nothing once warm. After a failure, the rows
  /// so far have been visited. If `visit` throws it gets no more rows, and the exception leaves this call.
  template <class Visit>
  Status run(Visit&& visit) {
    detail::CatchingSink<ResultRow, Visit> sink(visit);
    return sink.finish(run_into(sink.get()));
  }

 private:
  friend class detail::PreparedState;

  explicit PreparedStatement(std::shared_ptr<detail::PreparedState> state) : state_(std::move(state)) {}
  Status bind_loose(std::string_view name, const detail::LooseValue& value);
  Status run_into(detail::RowSink<ResultRow> sink);

  std::shared_ptr<detail::PreparedState> state_;
};

/// Plans one pipeline or SQL statement against the database's live statistics. The text may also name or call
/// a declared query or command. Text that does not compile fails with Code::compile and its diagnostics. Call
/// it on the database's thread. The text and options are copied, and the statement may outlast the database.
Result<PreparedStatement> prepare(Database& database, std::string_view text,
                                  const PrepareOptions& options = {});

}  // namespace tidepool
