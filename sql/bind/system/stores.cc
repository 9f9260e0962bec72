// The effects that store to a column at once: `set` and `draw`.
#include <algorithm>
#include <set>

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/system/effects.h"

namespace tidepool::sql {
namespace {

struct StoredColumn {
  TableIndex table = 0;
  ColumnIndex column = 0;
  std::optional<AliasId> alias;

  bool operator==(const StoredColumn&) const = default;
};

bool is_written_as_place(const syntax::Expr& expr) {
  if (expr.as<syntax::Member>() || expr.as<syntax::Element>()) return is_written_as_place(expr.operands[0]);
  return expr.as<syntax::Identifier>() != nullptr;
}

std::optional<StoredColumn> column_of(const Binder& binder, const Expr& place) {
  const Expr& root = root_of(place);
  if (const auto* read = std::get_if<SingletonRead>(&root.node))
    return StoredColumn{read->table, read->column};
  const auto* read = std::get_if<ColumnRead>(&root.node);
  if (read == nullptr) return std::nullopt;
  return StoredColumn{binder.routine.symbols.aliases[read->alias].table, read->column, read->alias};
}

bool is_list_and_part(const Binder& binder, const Expr& a, const Expr& b) {
  return a.type.is_list() != b.type.is_list() && column_of(binder, a) == column_of(binder, b);
}

// A read is nullable where its row may be missing; a place has the type that was declared.
bool restore_declared_type(Environment& environment, Expr& place, const Type& column_type) {
  if (place.operands.empty()) {
    place.type = column_type;
    return true;
  }
  Expr& owner = place.operands[0];
  if (!restore_declared_type(environment, owner, column_type)) return false;
  if (owner.type.nullable) {
    environment.fail(
        Problem::nullable_value, place.span,
        concat("a part of ", environment.spell(owner.type), " cannot be stored to, as the whole may be null"),
        "store the whole value");
    return false;
  }
  const auto* field = std::get_if<FieldRead>(&place.node);
  place.type = field != nullptr ? environment.catalog.structs[owner.type.target].fields[field->field].type
                                : *owner.type.element;
  return true;
}

bool check_column_writable(Binder& binder, const StoredColumn& stored, Span span) {
  Environment& environment = binder.environment;
  const TableInfo& table = environment.table(stored.table);
  if (table.kind == TableKind::event) {
    environment.fail(Problem::read_only_table, span, "an event cannot be changed once it is sent",
                     "send another with `event`");
  } else if (!check_writable(binder, stored.table, span)) {
    return false;
  } else if (stored.column == table.id_column) {
    environment.fail(Problem::read_only_column, span, "a row's id never changes",
                     "insert a new row and delete this one");
  } else if (table.hierarchy && stored.column == table.hierarchy->depth) {
    environment.fail(
        Problem::read_only_column, span,
        concat("the engine maintains ", quote(table.columns[stored.column].name)),
        concat("store to ", quote(table.columns[table.hierarchy->parent].name), ", and the depth follows"));
  } else {
    return !stored.alias || check_not_deleted(binder, *stored.alias, true, span);
  }
  return false;
}

Bound bind_place(Binder& binder, const syntax::Expr& expr) {
  Environment& environment = binder.environment;
  Bound place = binder.bind(expr);
  if (!place) return std::nullopt;
  const std::optional<StoredColumn> stored =
      is_written_as_place(expr) ? column_of(binder, *place) : std::nullopt;
  if (!stored)
    return environment.fail(Problem::not_assignable, expr.span,
                            "only a column, or a part of one, can be stored to",
                            "name it with its alias, as in `a.x`");
  if (!check_column_writable(binder, *stored, expr.span)) return std::nullopt;
  if (!restore_declared_type(environment, *place,
                             environment.table(stored->table).columns[stored->column].type))
    return std::nullopt;
  return place;
}

// The place is bound a second time, so that no variable in it is defined twice.
Bound bind_compound_value(Binder& binder, const syntax::Set::Assignment& assignment, const Type& type) {
  Bound current = bind_place(binder, assignment.place);
  Bound change = binder.bind_beside(type, assignment.value);
  if (!current || !change) return std::nullopt;
  const Span span{current->span.file, current->span.begin, change->span.end};
  Bound value = make_arithmetic(binder, *assignment.operation,
                                operands_of(*std::move(current), *std::move(change)), span);
  return value ? convert_back(binder, *std::move(value), type) : std::nullopt;
}

}  // namespace

std::optional<Set> bind_set(Binder& binder, const syntax::Set& set, std::optional<AliasId> only) {
  Environment& environment = binder.environment;
  Set bound;
  std::set<std::string> stored;
  for (const syntax::Set::Assignment& assignment : set.assignments) {
    Bound place = bind_place(binder, assignment.place);
    if (!place) continue;
    const std::string path = path_of(assignment.place);
    if (only && column_of(binder, *place)->alias != only) {
      environment.fail(Problem::not_assignable, place->span,
                       "`else set` stores only to the row that is already there",
                       "name the column alone, or after its table");
    } else if (!path.empty() && !stored.insert(path).second) {
      environment.fail(Problem::duplicate_name, place->span,
                       concat("this `set` stores to ", quote(path), " twice"),
                       "a `set` reads everything first: combine the two, or use two `set`s");
    }
    if (std::ranges::any_of(bound.assignments, [&](const Assignment& other) {
          return is_list_and_part(binder, other.place, *place);
        })) {
      environment.fail(Problem::duplicate_name, place->span,
                       "this `set` stores to a list and to a part of it",
                       "a `set` reads everything first: use two `set`s");
    }
    Bound value = assignment.operation ? bind_compound_value(binder, assignment, place->type)
                                       : binder.bind_as(assignment.value, place->type);
    if (value) bound.assignments.push_back({*std::move(place), *std::move(value)});
  }
  if (bound.assignments.size() != set.assignments.size()) return std::nullopt;
  return bound;
}

BoundClause bind_clause(Binder& binder, const syntax::Set& set, const syntax::Step&) {
  return bind_set(binder, set);
}

BoundClause bind_clause(Binder& binder, const syntax::Draw& draw, const syntax::Step& step) {
  Environment& environment = binder.environment;
  Bound state =
      binder.context == Context::system
          ? bind_place(binder, draw.state)
          : environment.fail(Problem::misplaced_step, step.keyword.span, "`draw` belongs in a system",
                             "`rand_hash` gives a state with no draw");
  const std::optional<VariableId> variable = declare_value(binder, draw.name, kUint);
  if (!state || !variable) return std::nullopt;
  if (state->type != kUint)
    return environment.fail(
        Problem::type_mismatch, state->span,
        concat("`draw` needs a `uint` column, but this is ", environment.spell(state->type)));
  const std::optional<AliasId> alias = column_of(binder, *state)->alias;
  if (alias && binder.row_states[*alias].presence != RowState::Presence::found) {
    return environment.fail(Problem::missing_row, state->span,
                            "this row may be missing, and then there is nothing to draw from",
                            "draw in an arm after its `miss` arm");
  }
  return Draw{*variable, *std::move(state)};
}

}  // namespace tidepool::sql
