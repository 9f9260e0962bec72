// Declares every top-level name first, so that order does not matter, and then binds in passes.
#include "sql/bind/schema/schema.h"

#include <algorithm>
#include <memory>

#include "sql/bind/routines.h"
#include "sql/bind/schema/definitions.h"
#include "sql/bind/schema/options.h"
#include "sql/bind/schema/tables.h"
#include "sql/bind/schema/tracking.h"
#include "sql/bind/schema/types.h"
#include "sql/bind/schema/views.h"
#include "sql/parse/lexer.h"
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
                             Kind::query,       Kind::system,    Kind::command,  Kind::table};
  static_assert(std::size(kKinds) == std::variant_size_v<syntax::Declaration::Node>);
  return kKinds[declaration.node.index()];
}

bool is_view(const Entity& entity) { return entity.declaration->as<syntax::View>() != nullptr; }

class SchemaBinder {
 public:
  SchemaBinder(std::vector<syntax::Declaration> written, Diagnostics& diagnostics)
      : environment_(schema_.catalog, *declarations_, diagnostics) {
    declarations_->syntax = std::move(written);
    environment_.resolve_pending = [this](const Entity& entity) {
      Entity& own = declarations_->names.at(entity.declaration->name.text);
      is_view(own) ? bind_view(environment_, own, schema_)
                   : resolve_definition(environment_, *declarations_, own, schema_);
    };
  }

  Schema bind() && {
    declare_names();
    bind_domains();
    bind_definitions();
    bind_tables();
    add_removal_tables(environment_, *declarations_, schema_.catalog);
    bind_views();
    bind_routines();
    schema_.declarations = std::move(declarations_);
    return std::move(schema_);
  }

 private:
  void declare_names() {
    for (const syntax::Declaration& declaration : declarations_->syntax) {
      if (kind_of(declaration) != Kind::broken) declare(declaration);
    }
    for (const syntax::Declaration& declaration : declarations_->syntax) {
      if (kind_of(declaration) != Kind::broken) continue;
      const Entity broken{Kind::broken, Entity::State::failed, &declaration};
      declarations_->names.emplace(declaration.name.text, broken);
      declarations_->routines.emplace(declaration.name.text, broken);
    }
    // Expressions hold references into these while the definitions that they use are being added.
    schema_.catalog.enums.reserve(declared(Kind::enumeration).size());
    schema_.catalog.structs.reserve(declared(Kind::structure).size());
  }

  void declare(const syntax::Declaration& declaration) {
    const syntax::Name& name = declaration.name;
    const Kind kind = kind_of(declaration);
    const bool is_routine = kind == Kind::query || kind == Kind::command || kind == Kind::system;
    const auto [entry, is_new] = (is_routine ? declarations_->routines : declarations_->names)
                                     .emplace(name.text, Entity{kind, Entity::State::resolved, &declaration});
    Entity& entity = entry->second;
    if (!is_new) return refuse_repeat(name, entity.declaration->name);
    if (!is_routine) check_not_reserved(name, kind);
    if (kind == Kind::table && !declare_table(declaration)) {
      entity.state = Entity::State::failed;
      return;
    }
    if (kind == Kind::enumeration || kind == Kind::structure || kind == Kind::constant ||
        kind == Kind::function)
      entity.state = Entity::State::pending;
    entity.index = static_cast<std::uint32_t>(declared(kind).size());
    declared(kind).push_back(&entity);
  }

  void refuse_repeat(const syntax::Name& name, const syntax::Name& first) {
    if (environment_.diagnostics.is_full()) return;
    environment_.fail(
        Problem::duplicate_name, name.span,
        concat(quote(first.text), " is already declared at ", environment_.diagnostics.where(first.span)),
        name.text == first.text ? "rename one of them" : "SQLite ignores case in names");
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

  bool declare_table(const syntax::Declaration& declaration) {
    const syntax::Name& name = declaration.name;
    const auto [rival, is_new] = folded_tables_.emplace(fold_case(name.text), &name);
    if (!is_new) refuse_repeat(name, *rival->second);
    if (++table_count_ > kTables.most) {
      if (table_count_ == kTables.most + 1) environment_.check_limit(kTables, table_count_, name.span);
      return false;
    }
    const auto* table = declaration.as<syntax::Table>();
    schema_.catalog.tables.push_back(table != nullptr
                                         ? TableInfo{name.text, table->kind}
                                         : TableInfo{.name = name.text, .backing = Backing::view});
    return true;
  }

  void bind_domains() {
    Catalog& catalog = schema_.catalog;
    std::vector<bool> placed(catalog.tables.size());
    for (const Entity* entity : declared(Kind::domain)) {
      const syntax::Name& domain = entity->declaration->name;
      const std::vector<syntax::Name>& members = entity->declaration->as<syntax::Domain>()->tables;
      catalog.domains.push_back({domain.text});
      if (members.empty())
        environment_.fail(Problem::invalid_domain, domain.span, "a domain needs at least one table");
      for (const syntax::Name& member : members) add_to_last_domain(member, placed);
    }
    for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
      if (placed[table] || catalog.tables[table].kind != TableKind::ephemeral) continue;
      catalog.tables[table].domain = static_cast<DomainIndex>(catalog.domains.size());
      catalog.domains.push_back({catalog.tables[table].name, {table}, true});
    }
    DomainIndex position = 0;
    for (const Entity* entity : declared(Kind::domain)) bind_former_names(*entity->declaration, position++);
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

  void add_to_last_domain(const syntax::Name& member, std::vector<bool>& placed) {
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
      table.domain = static_cast<DomainIndex>(catalog.domains.size() - 1);
      catalog.domains.back().tables.push_back(*index);
    }
  }

  void bind_definitions() {
    for (const Kind kind : {Kind::enumeration, Kind::structure, Kind::constant, Kind::function}) {
      for (const Entity* entity : declared(kind))
        environment_.require(*entity, entity->declaration->name.span);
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
    for (auto& [name, entity] : declarations_->names) {
      if (is_view(entity) && entity.state == Entity::State::resolved) entity.state = Entity::State::pending;
    }
    for (const Entity* entity : declared(Kind::table))
      environment_.require(*entity, entity->declaration->name.span);
  }

  void bind_routines() {
    for (const Entity* entity : declared(Kind::query))
      schema_.queries.push_back(bind_query(environment_, *entity->declaration));
    for (const Entity* entity : declared(Kind::command))
      schema_.commands.push_back(bind_command(environment_, *entity->declaration));
    environment_.commands = schema_.commands;
    std::vector<const syntax::Declaration*> systems;
    for (const Entity* entity : declared(Kind::system)) systems.push_back(entity->declaration);
    bind_systems(environment_, systems, schema_);
  }

  /// In the order of their declarations.
  std::vector<const Entity*>& declared(Kind kind) { return by_kind_[kind]; }

  Schema schema_;
  std::shared_ptr<Declarations> declarations_ = std::make_shared<Declarations>();
  Environment environment_;
  std::map<Kind, std::vector<const Entity*>> by_kind_;
  std::map<std::string, const syntax::Name*> folded_tables_;
  std::size_t table_count_ = 0;
};

}  // namespace

Schema bind_schema(std::vector<syntax::Declaration> declarations, Diagnostics& diagnostics) {
  return SchemaBinder(std::move(declarations), diagnostics).bind();
}

}  // namespace tidepool::sql
