// The state behind World::compiler_state().
#include "src/compiler/driver/live.h"

#include <algorithm>
#include <cmath>

#include "sql/front_end.h"
#include "src/runtime/database/sampling.h"
#include "tidepool/detail/concat.h"

namespace tidepool::compiler {
namespace {

// Values change while sizes stay. A table is sampled again after one statement for each so many of its rows,
// so that sampling costs about as much as planning does.
constexpr std::uint64_t kRowsForEachStatement = 64;
constexpr std::uint64_t kMostStatements = 256;
constexpr double kStaleChange = 0.2;

struct Sample {
  std::optional<TableStatistics> statistics;
  /// The statements that have used it, and the last of them.
  std::uint64_t uses = 0;
  std::uint64_t statement = 0;
};

struct State {
  std::shared_ptr<const sql::Schema> schema;
  LiveCode code;
  std::vector<Sample> samples;
  std::uint64_t statements = 0;
  std::shared_ptr<void> lifetime = std::make_shared<char>();
};

State& state_of(detail::World& world) {
  detail::Shared<void>& state = world.compiler_state();
  if (!state)
    state = detail::share<State>(State{.samples = std::vector<Sample>(world.catalog().tables.size())});
  return *static_cast<State*>(state.get());
}

bool is_stale(const Sample& sample, std::uint64_t rows) {
  if (!sample.statistics) return true;
  const auto before = static_cast<double>(sample.statistics->rows);
  return std::abs(static_cast<double>(rows) - before) > kStaleChange * before ||
         sample.uses > std::min(kMostStatements, rows / kRowsForEachStatement);
}

// A table that cannot be read now is planned without, and the run reports why.
void refresh(detail::World& world, TableIndex table, Sample& sample) {
  const detail::QueryScope scope(world);
  if (!scope.status().ok()) return;
  Result<TableStatistics> gathered = detail::gather_statistics(world, table, detail::Reading::sample);
  if (!gathered) return;
  sample.statistics = *std::move(gathered);
  sample.uses = 0;
}

const ColumnStatistics* look_up(detail::World& world, std::uint64_t statement, TableIndex table,
                                ColumnIndex column) {
  Sample& sample = state_of(world).samples[table];
  if (std::exchange(sample.statement, statement) != statement) {
    if (is_stale(sample, detail::row_count(world, table))) refresh(world, table, sample);
    ++sample.uses;
  }
  if (!sample.statistics || sample.statistics->rows == 0) return nullptr;
  const std::string& name = world.catalog().tables[table].columns[column].name;
  const std::vector<ColumnStatistics>& columns = sample.statistics->columns;
  const auto found = std::find_if(columns.begin(), columns.end(),
                                  [&](const ColumnStatistics& item) { return item.name == name; });
  return found != columns.end() ? &*found : nullptr;
}

Status unreadable_schema(const sql::Diagnostics& diagnostics) {
  return {Code::incompatible,
          detail::concat("this tidepool-compiler cannot read the database's schema; generate "
                         "its code again with the same version\n",
                         diagnostics.render())};
}

}  // namespace

LiveCode& live_code(const Database& database) { return state_of(database.world()).code; }

Result<std::shared_ptr<const Compilation>> compile_built(const Catalog& catalog) {
  const detail::DefaultFloatMode float_mode;
  sql::Diagnostics diagnostics;
  std::optional<sql::Schema> schema = sql::compile_schema("schema", catalog.source, {}, diagnostics);
  std::shared_ptr<const Compilation> compilation;
  if (schema && schema->catalog.tables.size() == catalog.tables.size())
    compilation = compile(*std::move(schema), {}, diagnostics, nullptr, &catalog);
  if (compilation == nullptr) return unreadable_schema(diagnostics);
  return compilation;
}

Result<std::shared_ptr<const Compilation>> opened_compilation(const Database& database) {
  LiveCode& code = live_code(database);
  if (code.opened != nullptr) return code.opened;
  TIDEPOOL_TRY_VALUE(compilation, compile_built(database.catalog()));
  return code.opened = compilation;
}

Result<std::shared_ptr<const Compilation>> live_compilation(const Database& database) {
  const LiveCode& code = live_code(database);
  return code.reloaded != nullptr ? code.reloaded : opened_compilation(database);
}

planner::Statistics live_statistics(const Database& database) {
  detail::World& world = database.world();
  planner::Statistics statistics{.is_live = true};
  for (TableIndex table = 0; table < world.catalog().tables.size(); ++table)
    statistics.rows.push_back(static_cast<double>(detail::row_count(world, table)));
  statistics.column = [&world, statement = ++state_of(world).statements](TableIndex table,
                                                                         ColumnIndex column) {
    return look_up(world, statement, table, column);
  };
  return statistics;
}

Result<std::shared_ptr<const sql::Schema>> live_schema(const Database& database) {
  State& state = state_of(database.world());
  if (const auto& compiled = state.code.reloaded != nullptr ? state.code.reloaded : state.code.opened)
    return std::shared_ptr<const sql::Schema>(compiled, &compiled->schema);
  if (state.schema) return state.schema;
  const Catalog& catalog = database.catalog();
  sql::Diagnostics diagnostics;
  std::optional<sql::Schema> schema = sql::compile_schema("schema", catalog.source, {}, diagnostics);
  if (!schema || schema->catalog.tables.size() != catalog.tables.size())
    return unreadable_schema(diagnostics);
  // The database's own catalog has the defaults, and the layouts that its systems called for.
  schema->catalog = catalog;
  return state.schema = std::make_shared<const sql::Schema>(std::move(*schema));
}

std::weak_ptr<void> lifetime_of(const Database& database) { return state_of(database.world()).lifetime; }

}  // namespace tidepool::compiler
