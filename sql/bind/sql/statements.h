// Binds SQL's statements to the same tree as the pipelines and effects that they stand for.
#pragma once

#include <optional>

#include "sql/bind/query/pipeline.h"

namespace tidepool::sql {

/// Makes SQL's rules and the entries of a WITH apply for as long as it lives.
class SqlStatementScope {
 public:
  SqlStatementScope(Binder& binder, std::span<const syntax::CommonTable> with)
      : tables_{with, binder.common_tables, binder.scope},
        sees_tables_(binder.common_tables, &tables_),
        is_sql_(binder.environment.is_sql, true) {}

 private:
  CommonTables tables_;
  Override<const CommonTables*> sees_tables_;
  Override<bool> is_sql_;
};

/// `step` is an SqlQuery. In sql_queries.cc.
std::optional<Pipeline> bind_sql_query(Binder& binder, const syntax::Step& step, Outputs outputs);
/// `step` is an SqlChange. The result always has rows, which compute all that its effects read from tables.
/// In sql_changes.cc.
Apply bind_sql_change(Binder& binder, const syntax::Step& step);

}  // namespace tidepool::sql
