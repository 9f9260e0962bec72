// Visits the parts of a bound tree.
#pragma once

#include <functional>
#include <vector>

#include "sql/bound.h"

namespace tidepool::sql {

using ExprVisitor = std::function<void(const Expr&)>;

/// These visit each whole expression, including those of nested sources and match arms.
void for_each_expr(const Source& source, const ExprVisitor& visit);
void for_each_expr(const Stage& stage, const ExprVisitor& visit);
void for_each_expr(const Clause& clause, const ExprVisitor& visit);
void for_each_expr(const Pipeline& pipeline, const ExprVisitor& visit);
void for_each_expr(const std::vector<Clause>& clauses, const ExprVisitor& visit);

/// Visits each clause, including those in match arms.
void for_each_clause(const std::vector<Clause>& clauses, const std::function<void(const Clause&)>& visit);

/// Visits `expr`, its operands and everything inside its subqueries, parents first.
void for_each_node_within(const Expr& expr, const ExprVisitor& visit);

/// These visit the alias of each table that is a source, in nested sources too, but not in subqueries.
void for_each_table(const Source& source, const std::function<void(AliasId)>& visit);
void for_each_table(const Pipeline& pipeline, const std::function<void(AliasId)>& visit);

}  // namespace tidepool::sql
