// The calls of Database that need no row types.
#include "tidepool/database.h"

#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/snapshot/world_saver.h"
#include "storage/persistent/saved_store.h"
#include "storage/table/text_heap.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/program.h"

namespace tidepool {

Result<Database> Database::open(detail::Program program, Options options) {
  Result<detail::Owned<detail::World>> world = detail::World::open(std::move(program), std::move(options));
  if (!world) return std::move(world).status();
  return Database(*std::move(world));
}

void Database::open_vacant_world() const {
  world_ = detail::World::open_vacant(program_);
  world_->set_database(const_cast<Database&>(*this));
  scheduler_ = Scheduler(*world_);
}

Status Database::flush() {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().runner().flush_calls());
  return world().saved_store().flush();
}

// A backup is the way out when the save cannot be written, so it is made whatever becomes of the calls.
Status Database::backup(const std::string& path) {
  const detail::DefaultFloatMode float_mode;
  const Status calls = world().runner().flush_calls();
  TIDEPOOL_TRY(world().saved_store().backup(path));
  if (calls) return {};
  return {calls.code(), detail::concat("the backup `", path,
                                       "` has every commit, but lacks the waiting calls: ", calls.message())};
}

const MigrationReport& Database::migration_report() const { return world().saved_store().migration_report(); }

const Status& Database::lost_commits() const { return world().saved_store().lost_commits(); }

Status Database::reset_frame_state() {
  TIDEPOOL_TRY(world().runner().reset());
  world().saver().forget_dormant_state();
  return {};
}

Status Database::unload_scene(Scene scene) {
  TIDEPOOL_TRY(world().may_restructure("unload a scene"));
  world().ephemeral().unload_scene(scene);
  return {};
}

std::vector<Scene> Database::scenes() const { return world().ephemeral().scenes(); }

std::uint64_t Database::digest() const {
  const detail::DefaultFloatMode float_mode;
  return world().ephemeral().digest();
}

Status Database::reload_content(std::span<const std::uint8_t> bytes) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().runner().check_at_rest("reload the content"));
  return world().saved_store().reload_content(bytes);
}

Status Database::trim_memory() {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().runner().check_at_rest("trim memory"));
  if (world().saved_store().in_transaction())
    return {Code::refused, "cannot trim memory inside a transaction; do it after the commit"};
  world().scratch_pool() = {};
  world().probe_stack().trim();
  world().calls().trim();
  world().runner().stage_runner().trim();
  world().ephemeral().trim();
  world().saved_store().trim();
  world().saver().trim();
  return {};
}

MemoryReport Database::memory_report() const {
  const detail::Memory& memory = world().memory();
  MemoryReport report{memory.bytes_in_use(), memory.peak_bytes(), memory.limit(), memory.allocations()};
  report.text_bytes = world().ephemeral().text().bytes();
  report.other_bytes = report.bytes - report.text_bytes;
  const auto add = [&](std::vector<MemoryReport::Part>& parts, const MemoryReport::Part& part) {
    parts.push_back(part);
    report.other_bytes -= part.bytes;
  };
  for (TableIndex index = 0; index < catalog().tables.size(); ++index) {
    const TableInfo& table = catalog().tables[index];
    if (table.kind == TableKind::persistent) {
      add(report.tables, {table.name, world().saved(index).size(), world().saved(index).bytes()});
      continue;
    }
    const std::size_t rows = table.kind == TableKind::ephemeral
                                 ? world().table(index).size_including_disabled()
                             : table.kind == TableKind::event ? world().events(index).count()
                                                              : 1;
    add(report.tables, {table.name, rows, world().ephemeral().bytes_of(index)});
  }
  for (DomainIndex index = 0; index < catalog().domains.size(); ++index) {
    const detail::Domain& domain = world().domain(index);
    add(report.domains, {domain.info().name, domain.size(), domain.bytes()});
  }
  return report;
}

}  // namespace tidepool
