// A prepared statement: one routine on the interpreter, with its arguments and its budget.
#include "tidepool/prepare.h"

#include <algorithm>

#include "src/compiler/driver/interpreted.h"
#include "src/compiler/driver/loose_statements.h"
#include "src/compiler/driver/result_set.h"
#include "src/compiler/driver/statements.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool {
namespace detail {

struct KeptRows {
  std::shared_ptr<const LooseLayout> layout;
  compiler::ResultSet records;
};

/// What a statement is planned from, and is planned from again after a reload.
struct PreparedText {
  std::string text;
  PrepareOptions options;
  bool allow_systems = false;
};

struct PreparedPlan {
  std::shared_ptr<const sql::Schema> schema;
  /// The database's count of them when it was made.
  std::uint64_t reloads = 0;
  compiler::Routine routine;
  /// For a statement that writes frame state.
  std::optional<SystemInfo> system = {};
  /// For a call of an `on call` system, its position.
  std::optional<std::uint32_t> called = {};
  /// For a call that has arguments: their record, and the values whose text that points into.
  std::optional<std::vector<std::byte>> arguments = {};
  std::vector<compiler::Constant> constants = {};

  static Result<PreparedPlan> of(Database& database, const PreparedText& source);
};

class PreparedState {
 public:
  PreparedState(Database& database, PreparedText source, PreparedPlan plan)
      : world_(database.world()),
        lifetime_(compiler::lifetime_of(database)),
        live_(compiler::live_code(database)),
        source_(std::move(source)),
        plan_(std::move(plan)),
        parameters_({plan_.schema, &plan_.schema->catalog}, plan_.routine.program.arguments),
        columns_(std::make_shared<LooseLayout>(parameters_.catalog, plan_.routine.program.outputs)),
        arguments_(plan_.arguments.value_or(std::vector<std::byte>(plan_.routine.program.arguments.size))),
        constants_(std::move(plan_.constants)),
        texts_(parameters_.infos.size()),
        is_bound_(parameters_.infos.size(), plan_.arguments.has_value()),
        budget_(source_.options.limits, world_.options().allocator) {
    assemble();
  }

  static Result<PreparedStatement> make(Database& database, std::string_view text,
                                        const PrepareOptions& options, bool allow_systems = false);
  static PreparedState& of(const PreparedStatement& statement) { return *statement.state_; }
  static const std::byte* record_of(const ResultRow& row) { return row.record_; }

  void note_spawns() { notes_spawns_ = true; }
  RawHandle spawned() const { return spawned_; }

  const LooseLayout& parameters() const { return parameters_; }
  const LooseLayout& columns() const { return *columns_; }
  const planner::Explanation& plan() const { return plan_.routine.explanation; }

  Status bind(std::string_view name, const LooseValue& value) {
    if (is_running_)
      return {Code::refused, "cannot bind a statement's parameter while it runs; wait for it to end"};
    if (name.starts_with('@')) name.remove_prefix(1);
    const std::optional<std::size_t> position = parameters_.find(name);
    if (!position)
      return {Code::not_found,
              concat("the statement has no parameter `@", name, "`; it has: ", parameters_.names())};
    if (!parameters_.write_plainly(*position, value, arguments_.data())) {
      const DefaultFloatMode float_mode;
      const Status status = parameters_.write(*position, value, texts_[*position], arguments_.data());
      if (!status.ok()) return {status.code(), concat("cannot bind `@", name, "`: ", status.message())};
    }
    is_bound_[*position] = true;
    return {};
  }

  Status run(RowSink<ResultRow> sink) {
    if (plan_.routine.program.role == loop::Program::Role::query)
      return execute([&](const std::byte* record) { sink({*columns_, record}); });
    // A command's row is held back until it has committed.
    const Result<ResultRows> rows = run();
    for (std::size_t i = 0; rows && i < rows->size(); ++i) sink((*rows)[i]);
    return rows.status();
  }

  Result<ResultRows> run() {
    const auto kept =
        std::make_shared<KeptRows>(KeptRows{columns_, compiler::ResultSet(plan_.routine.program.outputs)});
    TIDEPOOL_TRY(execute([&](const std::byte* record) {
      // A called system runs outside the budget, and gives at most one row.
      if (plan_.called || budget_.keep(bytes_to_keep(record))) kept->records.add(record);
    }));
    ResultRows rows;
    rows.kept_ = kept;
    rows.rows_.reserve(kept->records.size());
    for (std::size_t i = 0; i < kept->records.size(); ++i)
      rows.rows_.push_back({*columns_, kept->records.row(i)});
    return rows;
  }

 private:
  void assemble() {
    code_.emplace(plan_.schema->catalog, plan_.routine.program, &budget_, interpret::Undoable::yes);
  }

  // The values that are bound stay, and the host may have kept the parameters and the columns.
  Status follow_reload() {
    TIDEPOOL_TRY_VALUE(fresh, PreparedPlan::of(world_.database(), source_));
    const auto is_same = [](const loop::Column& a, const loop::Column& b) {
      return a.name == b.name && a.type == b.type;
    };
    const loop::Program& before = plan_.routine.program;
    const loop::Program& after = fresh.routine.program;
    if (before.role != after.role ||
        !std::ranges::equal(before.arguments.columns, after.arguments.columns, is_same) ||
        !std::ranges::equal(before.outputs.columns, after.outputs.columns, is_same))
      return {Code::incompatible,
              "a reload has changed the statement's parameters or columns; prepare it again"};
    code_.reset();
    plan_ = std::move(fresh);
    assemble();
    return {};
  }

  std::size_t bytes_to_keep(const std::byte* record) const {
    std::size_t bytes = plan_.routine.program.outputs.size + sizeof(ResultRow);
    for (const sheets::Part& scalar : columns_->scalars) {
      if (scalar.type.is_unbounded())
        bytes += sizeof(std::string) + load<TextCell>(record + scalar.offset).view().size();
    }
    return bytes;
  }

  Status execute(const interpret::RowSink& sink) {
    if (!is_running_) spawned_ = {};
    if (lifetime_.expired()) return {Code::refused, "the statement's database is closed; prepare it again"};
    if (is_running_)
      return {Code::refused, "cannot run a statement inside its own callback; prepare a second one for that"};
    if (plan_.reloads != live_.reloads) [[unlikely]]
      TIDEPOOL_TRY(follow_reload());
    for (std::size_t i = 0; i < is_bound_.size(); ++i) {
      if (!is_bound_[i])
        return {Code::invalid_argument,
                concat("`@", parameters_.infos[i].name, "` has no value; bind() one")};
    }
    is_running_ = true;
    Status status = plan_.called   ? compiler::call_system(world_, *plan_.called, plan_.routine.program,
                                                           arguments_.data(), sink)
                    : plan_.system ? run_system()
                                   : code_->call(world_, arguments_.data(), sink);
    is_running_ = false;
    return status;
  }

  Status run_system() {
    if (!notes_spawns_) return world_.run_once(*plan_.system, compiler::code_of(*code_), arguments_.data());
    const auto run_and_note = [](void* context, Run& run) {
      PreparedState& state = *static_cast<PreparedState*>(context);
      const std::size_t first = run.commands().position();
      return state.code_->run(run) && state.note_last_spawn(run, first);
    };
    Status status = world_.run_once(
        *plan_.system, {.run = run_and_note, .context = this, .is_undoable = code_->is_undoable()},
        arguments_.data());
    spawned_ = status.ok() ? world_.commands().resolve(spawned_) : RawHandle();
    return status;
  }

  // Finds the last of the effects from `first` on that makes an entity, and keeps its provisional handle.
  bool note_last_spawn(Run& run, std::size_t first) {
    CommandBuffer& commands = run.commands();
    const std::size_t end = commands.position();
    std::size_t last = end;
    for (std::size_t position = first; position < end; position += commands.at(position).size) {
      const EffectKind kind = commands.at(position).kind;
      if (kind == EffectKind::insert || kind == EffectKind::clone) last = position;
    }
    if (last == end) return true;
    if (!commands.at(last).target) {
      // An insert whose handle the statement never uses has none, so it takes that of one which is dropped.
      const CommandBuffer::Insertion spare = commands.insert(world_.table(commands.at(last).subject));
      if (spare.record == nullptr) return run.fail(commands.out_of_memory());
      commands.discard_from(end);
      commands.at(last).target = spare.handle;
    }
    spawned_ = commands.at(last).target;
    return true;
  }

  World& world_;
  std::weak_ptr<void> lifetime_;
  const compiler::LiveCode& live_;
  PreparedText source_;
  PreparedPlan plan_;
  LooseLayout parameters_;
  std::shared_ptr<const LooseLayout> columns_;
  std::vector<std::byte> arguments_;
  /// The arguments of a call, whose text `arguments_` points into.
  std::vector<compiler::Constant> constants_;
  std::vector<std::string> texts_;
  std::vector<bool> is_bound_;
  interpret::Budget budget_;
  std::optional<interpret::Executable> code_;
  bool is_running_ = false;
  bool notes_spawns_ = false;
  RawHandle spawned_;
};

namespace {

Status check_callable(const SystemInfo& system, bool allow_systems) {
  if (!allow_systems) {
    return {Code::refused,
            "a prepared statement cannot call a system, which no limit could stop; call it from C++, or in C "
            "set `allow_systems`"};
  }
  if (!system.phase) return {};
  return {Code::refused,
          concat("system `", system.name, "` runs in frames; declare it `on call` to call it")};
}

Status check_allowed(const Catalog& catalog, const sql::Statement& statement, const PrepareOptions& options,
                     bool allow_systems) {
  const auto* call = std::get_if<sql::Invocation>(&statement);
  if (call != nullptr && call->kind == sql::Invocation::Kind::system)
    return check_callable(catalog.systems[call->routine], allow_systems);
  const bool only_reads = call != nullptr ? call->kind == sql::Invocation::Kind::query
                                          : std::holds_alternative<sql::Query>(statement);
  if (only_reads || options.allow_writes) return {};
  return {Code::refused,
          "the statement writes, and only reading is allowed; set PrepareOptions::allow_writes"};
}

}  // namespace

Result<PreparedPlan> PreparedPlan::of(Database& database, const PreparedText& source) {
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY(database.world().check_open("prepare a statement"));
  TIDEPOOL_TRY(database.world().check_thread("prepare a statement"));
  TIDEPOOL_TRY_VALUE(schema, compiler::live_schema(database));
  sql::Diagnostics diagnostics;
  TIDEPOOL_TRY_VALUE(bound,
                     compiler::bind_or_name(*schema, {source.text}, diagnostics, source.options.parameters));
  TIDEPOOL_TRY(check_allowed(schema->catalog, bound, source.options, source.allow_systems));
  compiler::Settings settings;
  if (database.world().options().workers == 1) settings.rules.disable(planner::Rule::share_scans);
  std::optional<compiler::Routine> routine = compiler::compile_statement(
      {*schema, compiler::live_statistics(database), settings}, bound, diagnostics);
  if (!routine) return compiler::compile_failure(diagnostics);

  PreparedPlan plan{schema, compiler::live_code(database).reloads, *std::move(routine)};
  if (const auto* once = std::get_if<sql::AdHocSystem>(&bound)) plan.system = once->info;
  const auto* call = std::get_if<sql::Invocation>(&bound);
  if (call != nullptr && call->kind == sql::Invocation::Kind::system) plan.called = call->routine;
  if (call == nullptr || call->arguments.empty()) return plan;
  const loop::Record& record = plan.routine.program.arguments;
  if (!compiler::evaluate_arguments(schema->catalog, *call, record, plan.constants,
                                    plan.arguments.emplace(record.size).data(), diagnostics))
    return compiler::compile_failure(diagnostics);
  return plan;
}

Result<PreparedStatement> PreparedState::make(Database& database, std::string_view text,
                                              const PrepareOptions& options, bool allow_systems) {
  PreparedText source{std::string(text), options, allow_systems};
  TIDEPOOL_TRY_VALUE(plan, PreparedPlan::of(database, source));
  return PreparedStatement(std::make_shared<PreparedState>(database, std::move(source), std::move(plan)));
}

Result<PreparedStatement> prepare_loosely(Database& database, std::string_view text,
                                          const PrepareOptions& options, bool allow_systems) {
  const DefaultFloatMode float_mode;
  Result<PreparedStatement> statement = PreparedState::make(database, text, options, allow_systems);
  if (statement) PreparedState::of(*statement).note_spawns();
  return statement;
}

const LooseLayout& parameters_of(const PreparedStatement& statement) {
  return PreparedState::of(statement).parameters();
}

const LooseLayout& columns_of(const PreparedStatement& statement) {
  return PreparedState::of(statement).columns();
}

const std::byte* record_of(const ResultRow& row) { return PreparedState::record_of(row); }

Status bind_loosely(PreparedStatement& statement, std::string_view name, const LooseValue& value) {
  return PreparedState::of(statement).bind(name, value);
}

RawHandle last_spawned(const PreparedStatement& statement) { return PreparedState::of(statement).spawned(); }

}  // namespace detail

std::span<const ValueInfo> PreparedStatement::parameters() const { return state_->parameters().infos; }

std::span<const ValueInfo> PreparedStatement::columns() const { return state_->columns().infos; }

std::string PreparedStatement::explain() const { return planner::to_text(state_->plan(), false); }

Status PreparedStatement::bind_loose(std::string_view name, const detail::LooseValue& value) {
  return state_->bind(name, value);
}

Result<ResultRows> PreparedStatement::run() { return state_->run(); }

// The copy keeps the state alive if the callback drops the statement.
Status PreparedStatement::run_into(detail::RowSink<ResultRow> sink) {
  return std::shared_ptr(state_)->run(sink);
}

Result<PreparedStatement> prepare(Database& database, std::string_view text, const PrepareOptions& options) {
  const detail::DefaultFloatMode float_mode;
  return detail::PreparedState::make(database, text, options);
}

}  // namespace tidepool
