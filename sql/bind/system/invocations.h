// The steps that name a procedure, a command or `print`.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// Appends what the step stands for.
void bind_invocation(Binder& binder, const syntax::Invocation& call, const syntax::Step& step,
                     std::vector<Clause>& clauses);

/// A procedure's or a system's `return`, which may give a provisional handle. It has no value after an error.
Field bind_returned(Binder& binder, const syntax::Expr& value, const Hint& type);

}  // namespace tidepool::sql
