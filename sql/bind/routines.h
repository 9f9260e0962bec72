// Binds whole queries, systems and commands. After an error the result is incomplete and must not be used.
#pragma once

#include <span>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

// queries.cc
Query bind_query(Environment& environment, const syntax::Declaration& declaration);

// commands.cc
Command bind_command(Environment& environment, const syntax::Declaration& declaration);
void bind_command_body(Binder& binder, std::span<const syntax::Step> steps, Command& command);
/// The same for one that is inside another.
void bind_command_statements(Binder& binder, std::span<const syntax::Step> steps, CommandBody& body);
/// Whether the step changes something, or may hold steps that do.
bool is_effect(const syntax::Step& step);

// invocations.cc
/// Resolves its signature, or returns false, and reports what would be wrong with it wherever it was used.
bool check_procedure(Environment& environment, Entity& procedure);

// systems.cc
/// Binds the systems into the schema and its catalog. They come together, as they name each other.
void bind_systems(Environment& environment, const std::vector<const syntax::Declaration*>& declarations,
                  Schema& schema);
/// For a console's statement: binds the driver and the clauses, and derives the manifest.
void bind_system_body(Binder& binder, std::span<const syntax::Step> steps, System& system, SystemInfo& info);

}  // namespace tidepool::sql
