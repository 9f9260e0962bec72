// Checks each function on its own.
#include "sql/bind/schema/functions.h"

#include <algorithm>

#include "sql/bind/expression/arguments.h"
#include "sql/bind/expression/inlining.h"

namespace tidepool::sql {
namespace {

bool add_extern(Environment& environment, Entity& function, Schema& schema) {
  const syntax::Function& written = *function.declaration->as<syntax::Function>();
  Extern host{function.declaration->name.text,
              {},
              *function.type,
              function.location,
              environment.diagnostics.sources()->comment_above(function.declaration->name.span)};
  for (std::size_t i = 0; i < written.parameters.size(); ++i) {
    if (function.parameters[i].row)
      environment.fail(Problem::invalid_type, written.parameters[i].type.span,
                       "an `extern fn` takes values, and no rows", "pass the columns that it needs");
    host.parameters.push_back({written.parameters[i].name.text, function.parameters[i].type});
  }
  if (host.result.nullable && host.result.is_unbounded())
    environment.fail(Problem::invalid_type, written.result->span,
                     "an `extern fn` cannot give text or a list that may be null", "give an empty one");
  function.index = static_cast<std::uint32_t>(schema.externs.size());
  schema.externs.push_back(std::move(host));
  return true;
}

// C++ sees `binary`, `bool[]` and `byte[]` alike.
Entity::Parameter as_in_cpp(Entity::Parameter parameter) {
  const Type& type = parameter.type;
  if (type.is_list() && !type.element->nullable &&
      (type.element->kind == TypeKind::boolean || type.element->kind == TypeKind::uint8))
    parameter.type = {.kind = TypeKind::binary, .nullable = type.nullable};
  return parameter;
}

bool needs_database(const Function& function) {
  bool needs = !function.symbols.aliases.empty();
  for_each_node(function.value, [&](const Expr& node) {
    needs |= std::holds_alternative<Subquery>(node.node) ||
             std::holds_alternative<SingletonRead>(node.node) || is_operation(node, Operation::host_function);
  });
  return needs;
}

}  // namespace

bool resolve_signatures(Environment& environment, Entity& functions) {
  bool is_sound = true;
  for (auto function = functions.overloads.begin(); function != functions.overloads.end(); ++function) {
    is_sound &=
        resolve_signature(environment, *function, function->declaration->as<syntax::Function>()->result);
    const auto twin = std::find_if(functions.overloads.begin(), function, [&](const Entity& other) {
      return std::ranges::equal(other.parameters, function->parameters, {}, as_in_cpp, as_in_cpp);
    });
    if (!is_sound || twin == function) continue;
    const syntax::Name& name = function->declaration->name;
    environment.fail(Problem::duplicate_name, name.span,
                     concat(quote(name.text), " is already declared at ", twin->location),
                     twin->parameters == function->parameters
                         ? "rename one of them, or give them parameters of different types"
                         : "rename one of them, since C++ cannot tell `binary`, `bool[]` and `byte[]` apart");
  }
  return is_sound;
}

bool check_function(Environment& environment, Entity& function, Schema& schema) {
  if (!function.declaration->as<syntax::Function>()->value) return add_extern(environment, function, schema);
  const syntax::Name& name = function.declaration->name;
  Function alone{{name.text, name.span}};
  Binder binder(environment, alone, environment.has_tables ? Context::function : Context::constant);
  declare_arguments(binder, function, stand_in_arguments(binder, function));
  Bound value = bind_function_body(binder, function);
  if (!value) return false;
  alone.value = *std::move(value);
  if (!needs_database(alone)) schema.functions.push_back(std::move(alone));
  return true;
}

}  // namespace tidepool::sql
