// A private SQLite database in which a migration step sees tables of frame state, in the form of saved ones.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tidepool/catalog.h"
#include "tidepool/status.h"

namespace tidepool::detail {

class Connection;

/// Gets a row's id and its record. An event's id is its position, and a singleton's is 1.
using RowVisitor = std::function<Status(std::int64_t id, const std::byte* record)>;
/// Passes each row of a table to a visitor, until that fails.
using RowSource = std::function<Status(const RowVisitor& visit)>;

class Staging {
 public:
  /// A function of SQL that takes a table's name and an id. Nothing stands for NULL.
  using Function =
      std::function<Result<std::optional<std::int64_t>>(std::string_view table, std::int64_t id)>;

  /// `title` is for messages.
  static Result<std::unique_ptr<Staging>> open(const std::string& title);
  ~Staging();

  const Connection& connection() const { return *connection_; }
  Status define(const char* name, Function function);

  bool has(const std::string& name) const { return tables_.contains(name); }
  /// Makes and fills a table of this name. Ids that SQLite assigns are above `highest_id`. The catalog must
  /// outlive this.
  Status add(const std::string& name, const Catalog& catalog, const TableInfo& table, const RowSource& rows,
             std::int64_t highest_id = 0);
  /// Its rows as they now are, by id.
  Status read(const std::string& name, const RowVisitor& visit) const;

 private:
  struct StagedTable;

  Staging();

  /// They outlast the connection, which points to them.
  std::map<std::string, Function> functions_;
  std::unique_ptr<Connection> connection_;
  std::map<std::string, std::unique_ptr<StagedTable>> tables_;
};

}  // namespace tidepool::detail
