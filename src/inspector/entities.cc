// One entity with all its rows, or one row of another kind, and edits to its cells.
#include <algorithm>

#include "src/base/strings.h"
#include "src/inspector/requests.h"
#include "src/inspector/statement.h"
#include "storage/table/keys.h"
#include "tidepool/detail/saved_table.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::inspector {
namespace {

using detail::concat;
using detail::RawHandle;

constexpr std::size_t kMostLinks = 100;
constexpr std::size_t kMostValueBytes = 4096;

/// What a request is about: a singleton, a saved row, or an entity by any table of its domain.
struct Subject {
  TableIndex table = 0;
  std::int64_t id = 0;
  /// 0 for whichever entity has the id now.
  std::uint32_t generation = 0;

  static Result<Subject> of(const Request& request, const Catalog& catalog) {
    TIDEPOOL_TRY_VALUE(table, find_table(catalog, request.text("table")));
    const TableInfo& info = catalog.tables[table];
    if (info.kind == TableKind::event || info.backing == Backing::view)
      return Status(Code::invalid_argument, concat("the rows of `", info.name, "` have no ids"));
    TIDEPOOL_TRY_VALUE(id, id_in(request, "id"));
    return Subject{table, id, request.body.value("generation", 0U)};
  }

  /// `none` if it is gone.
  RawHandle entity(detail::World& world) const {
    if (id < 1 || id > detail::kMaxEntityId) return {};
    const RawHandle now =
        living_entity(world, world.catalog().tables[table].domain, static_cast<std::uint32_t>(id));
    return generation == 0 || generation == now.generation ? now : RawHandle();
  }

  static RawHandle living_entity(detail::World& world, DomainIndex domain, std::uint32_t id) {
    for (const TableIndex member : world.catalog().domains[domain].tables) {
      if (world.table(member).contains(id)) return world.table(member).handle_of(id);
    }
    return {};
  }
};

// Passes `visit` the subject's row of this table as a record, if it has one.
Status with_record(detail::World& world, const Subject& subject, TableIndex table,
                   const std::function<Status(const detail::TableLayout&, const std::byte*)>& visit) {
  const TableInfo& info = world.catalog().tables[table];
  const detail::TableLayout layout = detail::lay_out_table(world.catalog(), info);
  if (info.kind == TableKind::singleton) return visit(layout, world.singleton(table));
  std::vector<std::byte> record(layout.record.size);
  if (info.kind == TableKind::ephemeral) {
    const detail::RowRef row = world.table(table).find_including_disabled(subject.entity(world));
    if (row) world.table(table).read(row, record.data());
    return row ? visit(layout, record.data()) : Status();
  }
  const detail::QueryScope scope(world);
  detail::SavedCursor cursor(world.saved(table), subject.id);
  const detail::RowRef row = cursor.next();
  if (row) world.saved(table).read(row, record.data());
  return row ? visit(layout, record.data()) : cursor.status();
}

Json link_to(const Catalog& catalog, DomainIndex domain, RawHandle entity) {
  return {{"table", catalog.tables[catalog.domains[domain].tables.front()].name},
          {"id", concat(entity.id)},
          {"generation", entity.generation},
          {"label", concat(catalog.domains[domain].name, ' ', entity.id, ':', entity.generation)}};
}

Json links_in(const Catalog& catalog, const ColumnInfo& column, const std::byte* cell) {
  Json links = Json::array();
  if (is_null(catalog, column.type, cell)) return links;
  if (column.references && column.type.is_integer()) {
    const std::string& table = catalog.tables[*column.references].name;
    const std::int64_t id = detail::load_integer(column.type.kind, cell);
    links.push_back({{"table", table}, {"id", concat(id)}, {"label", concat(table, ' ', id)}});
  }
  const std::vector<detail::HandlePlace> places = detail::handles_in(catalog, column.type);
  const auto add = [&](const std::byte* value) {
    for (const detail::HandlePlace& place : places) {
      const auto handle = detail::load<RawHandle>(value + place.offset);
      const auto is_present = [&](std::uint32_t flag) { return detail::load<bool>(value + flag); };
      if (handle && links.size() < kMostLinks && std::ranges::all_of(place.flags, is_present))
        links.push_back(link_to(catalog, place.domain, handle));
    }
  };
  if (!column.type.is_list()) return add(cell), links;
  const auto list = detail::load<detail::TextCell>(cell);
  const std::size_t stride = detail::extent_of(catalog, *column.type.element).size;
  for (std::size_t i = 0; i < std::min(kMostLinks, list.size / stride); ++i)
    add(reinterpret_cast<const std::byte*>(list.data) + i * stride);
  return links;
}

Json fields_of(const Catalog& catalog, const TableInfo& table, const detail::TableLayout& layout,
               const std::byte* record) {
  Json fields = Json::array();
  for (ColumnIndex i = 0; i < table.columns.size(); ++i) {
    if (i == table.id_column) continue;
    const ColumnInfo& column = table.columns[i];
    const std::byte* cell = record + layout.columns[i].record_offset;
    Json value = cell_text(catalog, column.type, cell, kMostValueBytes);
    const bool is_whole = value.is_null() || value.get_ref<const std::string&>().size() < kMostValueBytes;
    fields.push_back({{"name", column.name},
                      {"type", catalog.spell(column.type)},
                      {"value", std::move(value)},
                      {"whole", is_whole},
                      {"links", links_in(catalog, column, cell)}});
  }
  return fields;
}

// `children` takes the parent's handle.
Result<Json> tree_of(Database& database, TableIndex index, RawHandle entity, Statement& children) {
  const Catalog& catalog = database.catalog();
  const detail::Table& table = database.world().table(index);
  const DomainIndex domain = table.info().domain;
  Json ancestors = Json::array();
  for (detail::RowRef row = table.find_including_disabled(entity); row && ancestors.size() < kMostLinks;) {
    const auto parent = detail::load<RawHandle>(table.cell(row, table.info().hierarchy->parent));
    row = table.find_including_disabled(parent);
    if (parent) ancestors.insert(ancestors.begin(), link_to(catalog, domain, parent));
  }
  compiler::ResultSet found(children.program().outputs);
  TIDEPOOL_TRY(children.read(database, &entity, found));
  Json below = Json::array();
  for (std::size_t row = 0; row < found.size(); ++row)
    below.push_back(link_to(catalog, domain, detail::load<RawHandle>(found.cell(row, 0))));
  return Json{{"ancestors", std::move(ancestors)}, {"children", std::move(below)}};
}

// `cell` has the old value, so that a struct's fields which the text leaves out stay. A text or list points
// into `text` afterwards.
Status parse_cell(detail::World& world, const Type& type, std::string& text, std::byte* cell) {
  const Catalog& catalog = world.catalog();
  if (type.nullable) detail::store(cell + detail::presence_offset(catalog, type), true);
  if (type.is_list()) {
    TIDEPOOL_TRY_VALUE(elements, parse_list(catalog, type.without_null(), text));
    text = std::move(elements);
    return detail::store(cell, detail::TextCell::of(text)), Status();
  }
  if (type.is_scalar() && type.kind != TypeKind::handle)
    return parse_scalar(catalog, type.without_null(), text, cell);
  TIDEPOOL_TRY(parse_composite(catalog, type.without_null(), text, cell));
  if (type.kind != TypeKind::handle) return {};
  const auto typed = detail::load<RawHandle>(cell);
  if (!typed || typed.generation != 0) return {};
  const RawHandle living = Subject::living_entity(world, type.target, typed.id);
  detail::store(cell, living);
  return living ? Status() : Status(Code::not_found, concat("no entity has the id ", typed.id));
}

}  // namespace

Result<Json> describe_entity(const Request& request) {
  TIDEPOOL_TRY_VALUE(compilation, request.compilation());
  const Catalog& catalog = compilation->catalog();
  TIDEPOOL_TRY_VALUE(subject, Subject::of(request, catalog));
  const TableInfo& named = catalog.tables[subject.table];
  const bool is_entity = named.kind == TableKind::ephemeral;
  const std::vector<TableIndex> tables =
      is_entity ? catalog.domains[named.domain].tables : std::vector{subject.table};
  std::map<TableIndex, std::unique_ptr<Statement>> children;
  for (const TableIndex index : tables) {
    const TableInfo& table = catalog.tables[index];
    if (!table.hierarchy) continue;
    const std::string text = concat("from ", table.name, " child including disabled | filter child.",
                                    table.columns[table.hierarchy->parent].name, " == @parent | take ",
                                    kMostLinks, " | select { found = entity_handle(child) }");
    TIDEPOOL_TRY_VALUE(statement,
                       Statement::plan(compilation, text, concat("parent: handle(", table.name, ")"),
                                       request.options.limits));
    children[index] = std::move(statement);
  }
  Json answer = {
      {"title", named.kind == TableKind::singleton ? named.name : concat(named.name, ' ', subject.id)},
      {"rows", Json::array()}};
  Status errand = request.mailbox.run([&](Database& database) -> Status {
    detail::World& world = database.world();
    const RawHandle entity = is_entity ? subject.entity(world) : RawHandle();
    if (entity)
      answer.update(
          {{"title", link_to(catalog, named.domain, entity).at("label")}, {"generation", entity.generation}});
    for (const TableIndex table : tables) {
      TIDEPOOL_TRY(with_record(
          world, subject, table, [&](const detail::TableLayout& layout, const std::byte* record) -> Status {
            Json& row = answer["rows"].emplace_back(
                Json{{"table", catalog.tables[table].name},
                     {"enabled", !is_entity || world.table(table).find(entity)},
                     {"fields", fields_of(catalog, catalog.tables[table], layout, record)}});
            if (!children.contains(table)) return {};
            TIDEPOOL_TRY_VALUE(tree, tree_of(database, table, entity, *children[table]));
            row["tree"] = std::move(tree);
            return {};
          }));
    }
    return {};
  });
  if (!errand) return errand;
  return answer;
}

// It is a statement, so that it meets every check and index that any other write does.
Result<Json> edit_cell(const Request& request) {
  TIDEPOOL_TRY(request.check_may_write());
  TIDEPOOL_TRY_VALUE(compilation, request.compilation());
  const Catalog& catalog = compilation->catalog();
  TIDEPOOL_TRY_VALUE(subject, Subject::of(request, catalog));
  const TableInfo& table = catalog.tables[subject.table];
  const std::optional<ColumnIndex> index = table.find_column(request.text("column"));
  if (!index) return Status(Code::not_found, concat("`", table.name, "` has no such column"));
  const ColumnInfo& column = table.columns[*index];
  std::optional<std::string> text =
      request.body.at("value").is_null() ? std::nullopt : std::optional(request.text("value"));
  if (!text && !column.type.nullable)
    return Status(Code::constraint, concat("`", column.name, "` cannot be null"));
  const std::string source = table.kind == TableKind::singleton
                                 ? concat("set { ", table.name, ".", column.name, " = @value }")
                                 : concat("from ", table.name, " edited",
                                          table.kind == TableKind::ephemeral ? " including disabled" : "",
                                          " | filter edited.", table.columns[*table.id_column].name,
                                          " == ", subject.id, " | set { edited.", column.name, " = @value }");
  TIDEPOOL_TRY_VALUE(statement, Statement::plan(compilation, source, "value: " + catalog.spell(column.type),
                                                request.options.limits));
  Status errand = request.mailbox.run([&](Database& database) -> Status {
    std::vector<std::byte> value;
    TIDEPOOL_TRY(with_record(database.world(), subject, subject.table,
                             [&](const detail::TableLayout& layout, const std::byte* record) {
                               const std::byte* cell = record + layout.columns[*index].record_offset;
                               value.assign(cell, cell + layout.columns[*index].size);
                               return Status();
                             }));
    if (value.empty()) return {Code::not_found, "the row is gone"};
    if (text) TIDEPOOL_TRY(parse_cell(database.world(), column.type, *text, value.data()));
    if (!text) std::ranges::fill(value, std::byte());
    return statement->write(database, value.data());
  });
  if (!errand) return errand;
  return Json::object();
}

}  // namespace tidepool::inspector
