// The statements of a system or a procedure. Each `from` steers only its own clauses.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// `steps` start with a `from`, and all run for each of its rows. Their names are added to the binder's
/// scope.
std::vector<Clause> bind_from(Binder& binder, std::span<const syntax::Step> steps);

/// Whether any of them decides if, or how often, the later ones run.
bool steers(const std::vector<Clause>& clauses);
/// Appends `body` so that it steers nothing after it.
void append_block(std::vector<Clause>& clauses, std::vector<Clause> body, Span span);
/// For a list that is complete: a block that nothing follows need not be one.
void open_last_block(std::vector<Clause>& clauses);

/// Makes the `from` that all of a system's clauses are under its driver, if there is one.
void promote_to_driver(System& system);

/// The last step, if that is a `return` on a line of its own. It is taken off the steps.
const syntax::Step* take_return(std::span<const syntax::Step>& steps);

}  // namespace tidepool::sql
