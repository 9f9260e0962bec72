// Declares every top-level name first, so that order does not matter, and then binds in passes.
#include "sql/bind/schema/schema.h"

#include <algorithm>
#include <memory>

#include "sql/bind/expression/arguments.h"
#include "sql/bind/expression/expressions.h"
#include "sql/bind/routines.h"
#include "sql/bind/schema/definitions.h"
#include "sql/bind/schema/functions.h"
#include "sql/bind/schema/options.h"
#include "sql/bind/schema/tables.h"
#include "sql/bind/schema/tracking.h"
#include "sql/bind/schema/types.h"
#include "sql/bind/schema/views.h"
#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"
#include "src/base/former_names.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

using Kind = Entity::Kind;

constexpr std::string_view kReservedPrefixes[] = {"sqlite_", "tidepool_"};
constexpr std::string_view kLiteralWords[] = {"true", "false", "null", "none"};

Kind kind_of(const syntax::Declaration& declaration) {
  // In the order of syntax::Declaration::Node.
  constexpr Kind kKinds[] = {Kind::broken,      Kind::broken,    Kind::constant, Kind::function,
                             Kind::enumeration, Kind::structure, Kind::table,    Kind::domain,
                             Kind::query,       Kind::system,    Kind::command,  Kind::table,
                             Kind::procedure,   Kind::extension, Kind::extension};
  static_assert(std::size(kKinds) == std::variant_size_v<syntax::Declaration::Node>);
  return kKinds[declaration.node.index()];
}

bool is_view(const Entity& entity) { return entity.declaration->as<syntax::View>() != nullptr; }

class SchemaBinder {
  using Places = std::map<std::string, std::size_t>;

 public:
  SchemaBinder(std::vector<syntax::Declaration> written, Callables callables, Diagnostics& diagnostics,
               const SchemaOptions& options)
      : environment_(schema_.catalog, *declarations_, diagnostics) {
    declarations_->syntax = std::move(written);
    declarations_->callables = std::move(callables);
    environment_.has_tables = false;
    environment_.occurrences = options.occurrences;
    if (options.occurrences != nullptr) options.occurrences->declarations = declarations_;
    if (options.host != nullptr) keep_places(*options.host);
    // Every entity is in `declarations_`, which only the environment sees as const.
    environment_.resolve_pending = [this](const Entity& entity) { resolve(const_cast<Entity&>(entity)); };
  }

  Schema bind() && {
    declare_names();
    bind_domains();
    require_all({Kind::enumeration, Kind::structure, Kind::constant});
    bind_tables();
    add_removal_tables(environment_, *declarations_, schema_.catalog);
    bind_views();
    require_all({Kind::function, Kind::query, Kind::command, Kind::procedure});
    std::vector<const syntax::Declaration*> systems;
    for (const Entity* entity : declared(Kind::system)) systems.push_back(entity->declaration);
    bind_systems(environment_, systems, schema_);
    gather_comments();
    schema_.declarations = std::move(declarations_);
    return std::move(schema_);
  }

 private:
  // An event table with no column concerns nothing else, and so can hold a place.
  void keep_places(const Catalog& host) {
    for (const TableInfo& table : host.tables) {
      table_places_.emplace(table.name, schema_.catalog.tables.size());
      schema_.catalog.tables.push_back({table.name, TableKind::event});
    }
    for (const DomainInfo& domain : host.domains) {
      domain_places_.emplace(domain.name, schema_.catalog.domains.size());
      schema_.catalog.domains.push_back({domain.name});
    }
  }

  template <class Info>
  static std::uint32_t place(Info info, const Places& kept, std::vector<Info>& infos) {
    const auto found = kept.find(info.name);
    const std::size_t position = found != kept.end() ? found->second : infos.size();
    infos.resize(std::max(infos.size(), position + 1));
    infos[position] = std::move(info);
    return static_cast<std::uint32_t>(position);
  }

  void gather_comments() {
    const auto note = [&](std::string key, Span name) {
      std::string comment = environment_.diagnostics.sources()->comment_above(name);
      if (!comment.empty()) schema_.comments.emplace(std::move(key), std::move(comment));
    };
    for (const auto& [name, entity] : declarations_->names) {
      const auto note_each = [&, &owner = name](const auto& members) {
        for (const auto& member : members) note(concat(owner, '.', member.name.text), member.name.span);
      };
      note(name, entity.declaration->name.span);
      if (const auto* table = entity.declaration->as<syntax::Table>()) note_each(table->columns);
      if (const auto* structure = entity.declaration->as<syntax::Struct>()) note_each(structure->fields);
      if (const auto* enumeration = entity.declaration->as<syntax::Enum>()) note_each(enumeration->members);
    }
  }

  void declare_names() {
    for (const syntax::Declaration& declaration : declarations_->syntax) {
      if (kind_of(declaration) != Kind::broken && kind_of(declaration) != Kind::extension)
        declare(declaration);
    }
    for (const syntax::Declaration& declaration : declarations_->syntax) {
      if (const Entity* extended =
              kind_of(declaration) == Kind::extension ? environment_.find(declaration.name.text) : nullptr)
        environment_.mention(declaration.name.span, *extended);
      if (kind_of(declaration) != Kind::broken) continue;
      const Entity broken{Kind::broken, Entity::State::failed, &declaration};
      declarations_->names.emplace(declaration.name.text, broken);
      declarations_->routines.emplace(declaration.name.text, broken);
    }
    for (const Entity* procedure : declared(Kind::procedure)) check_can_be_step(procedure->declaration->name);
    // Expressions hold references into these while the definitions that they use are being added.
    schema_.catalog.enums.reserve(declared(Kind::enumeration).size());
    schema_.catalog.structs.reserve(declared(Kind::structure).size());
    schema_.queries.resize(declared(Kind::query).size());
    schema_.commands.resize(declared(Kind::command).size());
  }

  void declare(const syntax::Declaration& declaration) {
    const syntax::Name& name = declaration.name;
    const Kind kind = kind_of(declaration);
    const bool is_routine =
        kind == Kind::query || kind == Kind::command || kind == Kind::system || kind == Kind::procedure;
    const auto [entry, is_new] = (is_routine ? declarations_->routines : declarations_->names)
                                     .emplace(name.text, Entity{kind, Entity::State::resolved, &declaration});
    Entity& entity = entry->second;
    if (is_new) entity.location = environment_.diagnostics.where(name.span);
    if (kind == Kind::function && entity.kind == kind &&
        environment_.check_limit(kOverloads, entity.overloads.size() + 1, name.span)) {
      entity.overloads.push_back({kind, Entity::State::pending, &declaration});
      entity.overloads.back().location = environment_.diagnostics.where(name.span);
    }
    if (!is_new && (kind != Kind::function || entity.kind != kind))
      refuse_repeat(name, entity.declaration->name);
    if (!is_new) return;
    environment_.mention(name.span, name.span);
    if (!is_routine) check_not_reserved(name, kind);
    entity.index = static_cast<std::uint32_t>(declared(kind).size());
    if (kind == Kind::domain)
      entity.index = place(DomainInfo{name.text}, domain_places_, schema_.catalog.domains);
    if (kind == Kind::table && !declare_table(entity)) {
      entity.state = Entity::State::failed;
      return;
    }
    if (kind != Kind::table && kind != Kind::domain && kind != Kind::system)
      entity.state = Entity::State::pending;
    declared(kind).push_back(&entity);
  }

  void refuse_repeat(const syntax::Name& name, const syntax::Name& first) {
    if (environment_.diagnostics.is_full()) return;
    environment_.fail(
        Problem::duplicate_name, name.span,
        concat(quote(first.text), " is already declared at ", environment_.diagnostics.where(first.span)),
        name.text == first.text ? "rename one of them" : "SQLite ignores case in names");
  }

  // `let x = name(...)` and `| name(...)` must mean one thing.
  void check_can_be_step(const syntax::Name& name) {
    const Entity* rival = environment_.find(name.text);
    if (rival != nullptr && rival->kind == Kind::function)
      return refuse_repeat(name, rival->declaration->name);
    if (is_step_name(name.text) || is_built_in_function(name.text))
      environment_.fail(Problem::reserved_name, name.span,
                        concat(quote(name.text), " is built into the language"), "choose another name");
  }

  void check_not_reserved(const syntax::Name& name, Kind kind) {
    const bool is_type = kind == Kind::enumeration || kind == Kind::structure;
    if ((is_type && is_built_in_type(name.text)) ||
        std::find(std::begin(kLiteralWords), std::end(kLiteralWords), name.text) != std::end(kLiteralWords)) {
      environment_.fail(Problem::reserved_name, name.span,
                        concat(quote(name.text), " is built into the language"), "choose another name");
    }
    for (const std::string_view prefix : kReservedPrefixes) {
      if (kind == Kind::table && fold_case(name.text).starts_with(prefix)) {
        environment_.fail(Problem::reserved_name, name.span,
                          concat("table names that start with ", quote(prefix), " are reserved"),
                          "choose another name");
      }
    }
  }

  bool declare_table(Entity& entity) {
    const syntax::Declaration& declaration = *entity.declaration;
    const syntax::Name& name = declaration.name;
    const auto [rival, is_new] = folded_tables_.emplace(fold_case(name.text), &name);
    if (!is_new) refuse_repeat(name, *rival->second);
    if (++table_count_ > kTables.most) {
      if (table_count_ == kTables.most + 1) environment_.check_limit(kTables, table_count_, name.span);
      return false;
    }
    const auto* table = declaration.as<syntax::Table>();
    entity.index = place(table != nullptr ? TableInfo{name.text, table->kind}
                                          : TableInfo{.name = name.text, .backing = Backing::view},
                         table_places_, schema_.catalog.tables);
    return true;
  }

  void bind_domains() {
    Catalog& catalog = schema_.catalog;
    std::vector<bool> placed(catalog.tables.size());
    for (const Entity* entity : declared(Kind::domain)) {
      const syntax::Name& domain = entity->declaration->name;
      const std::vector<syntax::Name>& members = entity->declaration->as<syntax::Domain>()->tables;
      if (members.empty())
        environment_.fail(Problem::invalid_domain, domain.span, "a domain needs at least one table");
      for (const syntax::Name& member : members) add_to_domain(entity->index, member, placed);
    }
    for (const syntax::Declaration& declaration : declarations_->syntax) {
      const auto* extension = declaration.as<syntax::Extension>();
      const Entity* domain = extension != nullptr ? find_domain(declaration.name) : nullptr;
      for (std::size_t i = 0; domain != nullptr && i < extension->tables.size(); ++i)
        add_to_domain(domain->index, extension->tables[i], placed);
    }
    for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
      if (placed[table] || catalog.tables[table].kind != TableKind::ephemeral) continue;
      catalog.tables[table].domain =
          place(DomainInfo{catalog.tables[table].name, {table}, true}, domain_places_, catalog.domains);
    }
    for (const Entity* entity : declared(Kind::domain))
      bind_former_names(*entity->declaration, entity->index);
  }

  void bind_former_names(const syntax::Declaration& domain, DomainIndex position) {
    std::vector<DomainInfo>& domains = schema_.catalog.domains;
    const Options options(environment_, domain.as<syntax::Domain>()->options, domain.name, {"renamed_from"});
    for (const syntax::Name& former : options.names("renamed_from")) {
      const auto is_rival = [&](const DomainInfo& other) {
        return other.name == former.text || was_named(other, former.text);
      };
      if (std::ranges::any_of(domains, is_rival)) {
        environment_.fail(
            Problem::duplicate_name, former.span,
            concat("a domain is called ", quote(former.text), ", or is already renamed from it"),
            "a saved world could not tell them apart, so choose another name for that domain");
      }
      add_former_name(domains[position], former.text);
    }
  }

  const Entity* find_domain(const syntax::Name& name) {
    const Entity* entity = environment_.find(name.text);
    if (entity != nullptr && entity->kind == Kind::domain) return entity;
    if (entity != nullptr && entity->kind == Kind::broken) return nullptr;
    environment_.fail(Problem::invalid_domain, name.span,
                      concat("there is no domain ", quote(name.text), " to extend"),
                      environment_.suggest(name.text, {Kind::domain})
                          .help("declare it with `entity domain`, even if it has only one table"));
    return nullptr;
  }

  void add_to_domain(DomainIndex domain, const syntax::Name& member, std::vector<bool>& placed) {
    Catalog& catalog = schema_.catalog;
    const std::optional<TableIndex> index = environment_.find_table(member);
    if (!index) return;
    TableInfo& table = catalog.tables[*index];
    if (table.kind != TableKind::ephemeral) {
      environment_.fail(Problem::invalid_domain, member.span,
                        concat(environment_.describe(*index), " cannot be in a domain"),
                        "only ephemeral tables have entities");
    } else if (placed[*index]) {
      environment_.fail(
          Problem::invalid_domain, member.span,
          concat(quote(table.name), " is already in the domain ", quote(catalog.domains[table.domain].name)));
    } else {
      placed[*index] = true;
      table.domain = domain;
      catalog.domains[domain].tables.push_back(*index);
    }
  }

  void require_all(std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) {
      for (const Entity* entity : declared(kind)) {
        if (!environment_.require(*entity, entity->declaration->name.span)) continue;
        for (const Entity& overload : entity->overloads)
          environment_.require(overload, overload.declaration->name.span);
      }
    }
  }

  void resolve(Entity& entity) {
    entity.state = Entity::State::resolving;
    const std::size_t failures = environment_.failures();
    const bool is_sound =
        bind_alone(entity) && (entity.kind < Kind::function || environment_.failures() == failures);
    entity.state = is_sound ? Entity::State::resolved : Entity::State::failed;
  }

  bool bind_alone(Entity& entity) {
    const auto keep = [&]<class Bound>(std::vector<Bound>& routines, Bound routine) {
      for (const VariableId parameter : routine.parameters)
        entity.parameters.push_back({routine.symbols.variables[parameter].type});
      routines[entity.index] = std::move(routine);
      // A parameter of a broken type is left out, with no error of its own.
      return entity.parameters.size() == parameters_of(entity).size();
    };
    switch (entity.kind) {
      case Kind::table: return bind_view(environment_, *declarations_, entity, schema_);
      case Kind::function:
        return entity.overloads.empty() ? check_function(environment_, entity, schema_)
                                        : resolve_signatures(environment_, entity);
      case Kind::query: return keep(schema_.queries, bind_query(environment_, *entity.declaration));
      case Kind::command: return keep(schema_.commands, bind_command(environment_, *entity.declaration));
      case Kind::procedure: return check_procedure(environment_, entity);
      default: return resolve_definition(environment_, *declarations_, entity, schema_);
    }
  }

  void bind_tables() {
    std::vector<TableBinder> tables;
    for (const Entity* entity : declared(Kind::table)) {
      if (!is_view(*entity)) tables.emplace_back(environment_, *declarations_, schema_, *entity);
    }
    for (TableBinder& table : tables) table.bind_shape();
    for (TableBinder& table : tables) table.bind_attributes();
  }

  // Until now a view was only a name, which no table may refer to.
  void bind_views() {
    environment_.has_tables = true;
    for (auto& [name, entity] : declarations_->names) {
      if (is_view(entity) && entity.state == Entity::State::resolved) entity.state = Entity::State::pending;
    }
    for (const Entity* entity : declared(Kind::table))
      environment_.require(*entity, entity->declaration->name.span);
  }

  /// In the order of their declarations.
  std::vector<const Entity*>& declared(Kind kind) { return by_kind_[kind]; }

  Schema schema_;
  std::shared_ptr<Declarations> declarations_ = std::make_shared<Declarations>();
  Environment environment_;
  std::map<Kind, std::vector<const Entity*>> by_kind_;
  std::map<std::string, const syntax::Name*> folded_tables_;
  Places table_places_;
  Places domain_places_;
  std::size_t table_count_ = 0;
};

}  // namespace

Schema bind_schema(std::vector<syntax::Declaration> declarations, Callables callables,
                   Diagnostics& diagnostics, const SchemaOptions& options) {
  return SchemaBinder(std::move(declarations), std::move(callables), diagnostics, options).bind();
}

}  // namespace tidepool::sql
