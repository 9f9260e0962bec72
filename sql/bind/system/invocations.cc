// A procedure, or a command inside a command, is checked once on its own and then bound afresh at each use.
#include "sql/bind/system/invocations.h"

#include "sql/bind/expression/arguments.h"
#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/inlining.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/routines.h"
#include "sql/bind/system/clauses.h"
#include "sql/bind/system/statements.h"

namespace tidepool::sql {
namespace {

// The callee may store to the cell that an argument came from, so only what cannot change is used as it is.
bool is_unchanging(const Expr& value) {
  const Expr& root = root_of(value);
  return is_cheap(value) && !std::holds_alternative<ColumnRead>(root.node) &&
         !std::holds_alternative<SingletonRead>(root.node);
}

struct Passed {
  std::vector<Argument> arguments;
  std::vector<Definition> copies;
};

std::optional<Passed> pass_arguments(Binder& binder, const Entity& callee, const syntax::Invocation& call) {
  if (!binder.environment.require(callee, call.routine.span)) return std::nullopt;
  const auto values = match_arguments(binder.environment, callee, call.arguments, call.routine.span);
  if (!values) return std::nullopt;
  Passed passed;
  for (std::size_t i = 0; i < values->size(); ++i) {
    const auto& [type, table] = callee.parameters[i];
    if (table) {
      if (const std::optional<AliasId> row = bind_row_argument(binder, *(*values)[i], *table))
        passed.arguments.push_back({.row = row});
      continue;
    }
    Field field = bind_returned(binder, *(*values)[i], type);
    if (!field.value) continue;
    // Between a command's rows only its variables last.
    if (!is_unchanging(*field.value) || callee.kind == Entity::Kind::command) {
      const VariableId variable = binder.add_variable(parameters_of(callee)[i].name.text, type);
      passed.copies.push_back(
          {variable, std::exchange(*field.value, binder.read(variable, call.routine.span))});
    }
    passed.arguments.push_back({std::move(field)});
  }
  return passed.arguments.size() == values->size() ? std::optional(std::move(passed)) : std::nullopt;
}

std::optional<VariableId> declare_result(Binder& binder, const syntax::Invocation& call,
                                         const Field& result) {
  if (!result.value) {
    binder.environment.fail(Problem::missing_value, call.routine.span,
                            concat(quote(call.routine.text), " returns nothing"),
                            "end it with a `return`, or leave out the `let`");
  }
  return declare_value(binder, *call.result, result.value ? Hint(result.value->type) : std::nullopt,
                       result.is_provisional);
}

// Where its parameters are in scope. Returns its result.
Field bind_procedure_body(Binder& binder, const Entity& procedure, std::vector<Clause>& clauses) {
  std::span<const syntax::Step> steps = procedure.declaration->as<syntax::Procedure>()->steps;
  const syntax::Step* const result = take_return(steps);
  clauses = bind_clauses(binder, steps);
  return result != nullptr ? bind_returned(binder, result->as<syntax::Return>()->value, procedure.type)
                           : Field();
}

// These return whether they have declared the step's result, if it names one.

bool inline_procedure(Binder& binder, const Entity& procedure, const syntax::Invocation& call, Span span,
                      std::vector<Clause>& clauses) {
  Environment& environment = binder.environment;
  const std::size_t failures = environment.failures();
  std::optional<Passed> passed = pass_arguments(binder, procedure, call);
  const Environment::Nested nested(environment, span);
  if (!passed || !nested) return false;
  const std::vector<RowState> before = binder.row_states;
  std::vector<Clause> body;
  Field result;
  {
    const Expansion inside(binder, procedure, span);
    declare_arguments(binder, procedure, std::move(passed->arguments));
    result = bind_procedure_body(binder, procedure, body);
  }
  if (environment.failures() != failures) return false;
  if (!passed->copies.empty()) clauses.push_back({Derive{std::move(passed->copies)}, span});
  if (!call.result) {
    if (steers(body)) std::ranges::copy(before, binder.row_states.begin());
    append_block(clauses, std::move(body), span);
    return true;
  }
  std::ranges::move(body, std::back_inserter(clauses));
  if (const std::optional<VariableId> variable = declare_result(binder, call, result))
    clauses.push_back({Derive{{{*variable, *std::move(result.value)}}}, span});
  return true;
}

bool inline_command(Binder& binder, const Entity& command, const syntax::Invocation& call, Span span,
                    std::vector<Clause>& clauses) {
  Environment& environment = binder.environment;
  const std::size_t failures = environment.failures();
  std::optional<Passed> passed = pass_arguments(binder, command, call);
  const Environment::Nested nested(environment, span);
  if (!passed || !nested) return false;
  const auto body = std::make_shared<CommandBody>();
  {
    const Expansion inside(binder, command, span);
    declare_arguments(binder, command, std::move(passed->arguments));
    bind_command_statements(binder, command.declaration->as<syntax::Command>()->steps, *body);
  }
  if (environment.failures() != failures) return false;
  const std::optional<VariableId> result =
      call.result ? declare_result(binder, call, {.value = body->result}) : std::nullopt;
  clauses.push_back({InnerCommand{call.routine.text, std::move(passed->copies), body, result}, span});
  return true;
}

void queue_command(Binder& binder, const Entity& command, const syntax::Invocation& call, Span span,
                   std::vector<Clause>& clauses) {
  if (!binder.environment.require(command, call.routine.span)) return;
  const auto values = match_arguments(binder.environment, command, call.arguments, call.routine.span);
  CallCommand bound{command.index, call.routine.text};
  for (std::size_t i = 0; values && i < values->size(); ++i) {
    if (Bound value = binder.bind_as(*(*values)[i], command.parameters[i].type))
      bound.arguments.push_back(*std::move(value));
  }
  if (values && bound.arguments.size() == values->size()) clauses.push_back({std::move(bound), span});
}

// Appends the texts that show a value as the console does.
bool add_printed(Binder& binder, const Expr& value, std::vector<Expr>& pieces) {
  const auto word = [&](std::string text) { return Expr{Literal{std::move(text)}, kString, {}, value.span}; };
  if (value.type.is_scalar()) {
    Expr text = cast_value(text_of(value), kString);
    pieces.push_back(text.type.nullable ? Expr{Operation::coalesce, kString,
                                               operands_of(std::move(text), word("null")), value.span}
                                        : std::move(text));
    return true;
  }
  if (value.type.kind != TypeKind::structure || value.type.nullable)
    return refuse_operand(binder, "`print`", value, "scalars, and structs that cannot be null"), false;
  const std::vector<StructInfo::Field>& fields = binder.environment.catalog.structs[value.type.target].fields;
  for (std::uint32_t i = 0; i < fields.size(); ++i) {
    pieces.push_back(word(concat(i == 0 ? "{" : ", ", fields[i].name, " = ")));
    if (!add_printed(binder, {FieldRead{i}, fields[i].type, {value}, value.span}, pieces)) return false;
  }
  pieces.push_back(word("}"));
  return true;
}

void bind_print(Binder& binder, const syntax::Invocation& call, Span span, std::vector<Clause>& clauses) {
  SharedValues shared(binder);
  std::vector<Expr> pieces = {{Literal{std::string()}, kString, {}, span}};
  for (const syntax::Item& item : call.arguments) {
    Bound value = binder.bind(item.value);
    if (pieces.size() > 1 || item.name)
      pieces.push_back(
          {Literal{concat(pieces.size() > 1 ? " " : "", item.name ? item.name->text + " = " : "")},
           kString,
           {},
           span});
    if (!value || !add_printed(binder, shared.share(*std::move(value), "printed"), pieces)) return;
  }
  if (const Environment::Nested nested(binder.environment, span, pieces.size()); !nested) return;
  clauses.push_back(
      {Print{*std::move(shared).wrap(chain(Operation::concatenate, kString, std::move(pieces), span))},
       span});
}

bool bind_callee(Binder& binder, const syntax::Invocation& call, Span span, std::vector<Clause>& clauses) {
  Environment& environment = binder.environment;
  const syntax::Name& name = call.routine;
  const Entity* callee = environment.find_routine(name.text);
  const Entity::Kind kind = callee != nullptr ? callee->kind : Entity::Kind::table;
  const bool in_system = binder.context == Context::system;
  if (kind == Entity::Kind::broken) return environment.require(*callee, name.span);
  if (kind == Entity::Kind::procedure && in_system)
    return inline_procedure(binder, *callee, call, span, clauses);
  if (kind == Entity::Kind::command && !in_system)
    return inline_command(binder, *callee, call, span, clauses);
  if (kind == Entity::Kind::command && call.has_call) {
    queue_command(binder, *callee, call, span, clauses);
  } else if (name.text == "print" && !call.has_call && !call.result) {
    bind_print(binder, call, span, clauses);
  } else if (kind == Entity::Kind::procedure) {
    environment.fail(Problem::misplaced_step, name.span,
                     concat("a command cannot run the procedure ", quote(name.text)),
                     "a procedure is part of a system; for commands, declare another `command`");
  } else if (kind == Entity::Kind::command) {
    environment.fail(Problem::misplaced_step, name.span,
                     concat("a system cannot run the command ", quote(name.text), " at once"),
                     concat("write `call ", name.text, "(...)`, which queues it for the end of the frame"));
  } else {
    const bool wants_command = call.has_call || !in_system;
    environment.fail(
        Problem::unknown_routine, name.span,
        concat("there is no ", wants_command ? "command " : "procedure ", quote(name.text)),
        environment.suggest(name.text, {wants_command ? Entity::Kind::command : Entity::Kind::procedure})
            .help(call.has_call ? "`call` takes a command" : ""));
  }
  return false;
}

}  // namespace

Field bind_returned(Binder& binder, const syntax::Expr& value, const Hint& type) {
  const auto* parameter = value.as<syntax::Parameter>();
  const auto declared =
      parameter != nullptr ? binder.parameters.find(parameter->name) : binder.parameters.end();
  const Field* const named =
      declared != binder.parameters.end() ? &declared->second : peek_field(binder, value);
  const bool is_provisional = named != nullptr && named->is_provisional;
  const Override allowed(binder.provisional_places, {&value});
  return {.value = type ? binder.bind_as(value, *type) : binder.bind(value),
          .is_provisional = is_provisional};
}

void bind_invocation(Binder& binder, const syntax::Invocation& call, const syntax::Step& step,
                     std::vector<Clause>& clauses) {
  if (!bind_callee(binder, call, step.span, clauses) && call.result)
    declare_value(binder, *call.result, std::nullopt);
}

bool check_procedure(Environment& environment, Entity& procedure) {
  const syntax::Name& name = procedure.declaration->name;
  const syntax::Procedure& written = *procedure.declaration->as<syntax::Procedure>();
  if (!resolve_signature(environment, procedure, written.result)) return false;
  for (const syntax::Field& parameter : written.parameters) {
    if (is_frame_value(parameter.name.text))
      environment.fail(Problem::shadowed_name, parameter.name.span,
                       concat("every system already has `@", parameter.name.text, '`'),
                       "choose another name");
  }
  Routine alone{name.text, name.span};
  Binder binder(environment, alone, Context::system);
  declare_arguments(binder, procedure, stand_in_arguments(binder, procedure));
  std::vector<Clause> clauses;
  const std::size_t failures = environment.failures();
  if (!bind_procedure_body(binder, procedure, clauses).value && procedure.type &&
      environment.failures() == failures)
    environment.fail(Problem::missing_value, name.span,
                     concat(quote(name.text), " has a result, so it must end with a `return`"));
  return true;
}

}  // namespace tidepool::sql
