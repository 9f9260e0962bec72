// Opens a call's files, and has each store take its share of them only if all can.
#include "src/import/load.h"

#include <algorithm>

#include "src/base/content.h"
#include "src/base/files.h"
#include "src/base/removals.h"
#include "src/base/strings.h"
#include "src/import/encoding.h"
#include "tidepool/database.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::sheets {
namespace {

using detail::concat;

Result<TableIndex> find_loadable(const Catalog& catalog, std::string_view table) {
  const std::optional<TableIndex> index = catalog.find_table(table);
  if (index && !detail::serves_tracking(catalog, *index)) return *index;
  std::vector<std::string_view> names;
  for (TableIndex other = 0; other < catalog.tables.size(); ++other) {
    if (!detail::serves_tracking(catalog, other)) names.push_back(catalog.tables[other].name);
  }
  return Status(Code::not_found,
                concat("there is no table `", table, "` to load; the schema has: ", join_text(names, ", ")));
}

}  // namespace

Result<std::unique_ptr<Sheet>> open_sheet(Source source, const Recogniser& recognise,
                                          const CsvOptions& options) {
  TIDEPOOL_TRY_VALUE(bytes, source.bytes ? Result<std::string>(*std::move(source.bytes))
                                         : read_file(source.name, kMostFileBytes));
  if (bytes.size() > kMostFileBytes) return too_large(source.name, kMostFileBytes);
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0"))
    return Status(Code::invalid_argument,
                  concat(source.name, ": this is a workbook or an archive; save its sheet as CSV"));
  TIDEPOOL_TRY_VALUE(
      text,
      to_utf8(std::move(bytes), source.encoding.empty() ? options.encoding : source.encoding, source.name));
  return source.open(std::move(source.name), std::move(text), source.table, recognise, options);
}

Status Load::add(Source source) {
  const Catalog& catalog = world_.catalog();
  TIDEPOOL_TRY_VALUE(table, find_loadable(catalog, source.table));
  TIDEPOOL_TRY(world_.may_restructure("load a file"));
  if (catalog.tables[table].kind == TableKind::persistent)
    TIDEPOOL_TRY(detail::StoredTable::of(world_.saved(table)).check_writable());
  auto targets = std::make_shared<const Targets>(catalog, catalog.tables[table]);
  TIDEPOOL_TRY_VALUE(
      sheet,
      open_sheet(
          std::move(source),
          [targets](std::string_view heading) { return targets->find(heading) != nullptr; }, options_));
  const auto resolve = [this](const Mention& mention) -> Result<std::int64_t> {
    TIDEPOOL_TRY_VALUE(rows, numbering(mention.table));
    return rows->resolve(mention);
  };
  sheets_.push_back(
      std::make_unique<RecordReader>(world_, table, std::move(targets), std::move(sheet), options_, resolve));
  sheets_.back()->start();
  return {};
}

Load::Store Load::store_of(TableIndex table) const {
  const TableInfo& info = world_.catalog().tables[table];
  return info.kind != TableKind::persistent ? Store::frame
         : detail::is_content(info)         ? Store::content
                                            : Store::save;
}

std::vector<RecordReader*> Load::sheets_of(TableIndex table) const {
  std::vector<RecordReader*> found = sheets_in(store_of(table));
  std::erase_if(found, [&](const RecordReader* sheet) { return sheet->table() != table; });
  return found;
}

std::vector<RecordReader*> Load::sheets_in(Store store) const {
  std::vector<RecordReader*> found;
  for (const std::unique_ptr<RecordReader>& sheet : sheets_) {
    if (store_of(sheet->table()) == store) found.push_back(sheet.get());
  }
  return found;
}

// Planning one table asks for another's numbering only where its own id is a relation.
Result<const Numbering*> Load::numbering(TableIndex table) {
  const auto [entry, is_new] = numberings_.try_emplace(table, detail::StoredTable::of(world_.saved(table)));
  if (!is_new) return &entry->second;
  const std::vector<RecordReader*> sheets = sheets_of(table);
  TIDEPOOL_TRY_VALUE(held, sheets.empty() ? Result(std::vector<detail::HeldKey>())
                                          : world_.saved_store().content_ids().held_keys(table));
  entry->second.plan(sheets, held);
  return &entry->second;
}

Status Load::problems() const {
  std::vector<Status> failures;
  for (const std::unique_ptr<RecordReader>& sheet : sheets_) {
    if (!sheet->problems().empty()) failures.push_back(sheet->problems().status());
  }
  if (failures.empty()) return {};
  return {failures[0].code(),
          join_text(failures, "\n", [](const Status& failure) { return failure.message(); })};
}

Status Load::fill(Store store, Outcome outcome) {
  return store == Store::frame ? fill_frame(outcome) : fill_file(store, outcome);
}

Status Load::run() {
  TIDEPOOL_TRY(problems());
  std::vector<Store> stores = {Store::content, Store::save, Store::frame};
  std::erase_if(stores, [&](Store store) { return sheets_in(store).empty(); });
  for (const std::unique_ptr<RecordReader>& sheet : sheets_) {
    if (store_of(sheet->table()) != Store::frame) TIDEPOOL_TRY(numbering(sheet->table()).status());
  }
  // No transaction covers two stores, so each but the first is tried before any commits.
  for (std::size_t i = 1; i < stores.size(); ++i) TIDEPOOL_TRY(fill(stores[i], Outcome::trial));
  for (const Store store : stores) {
    TIDEPOOL_TRY(fill(store, Outcome::kept));
    TIDEPOOL_TRY(problems());
  }
  return {};
}

Status load(detail::World& world, std::vector<Source> sources, const CsvOptions& options) {
  const detail::DefaultFloatMode float_mode;
  Load all(world, options);
  for (Source& source : sources) TIDEPOOL_TRY(all.add(std::move(source)));
  return all.run();
}

}  // namespace tidepool::sheets

namespace tidepool {

Status load_csv(Database& database, std::string_view table, const std::string& path,
                const CsvOptions& options) {
  return sheets::load(database.world(), {{table, path, std::nullopt}}, options);
}

Status load_csv_bytes(Database& database, std::string_view table, std::string bytes, const std::string& name,
                      const CsvOptions& options) {
  std::vector<sheets::Source> sources;
  sources.push_back({table, name, std::move(bytes)});
  return sheets::load(database.world(), std::move(sources), options);
}

}  // namespace tidepool
