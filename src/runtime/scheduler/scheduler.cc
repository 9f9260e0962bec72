// The public face of the frame loop: checks arguments and passes the calls on.
#include "tidepool/scheduler.h"

#include <algorithm>

#include "src/runtime/scheduler/backlogs.h"
#include "src/runtime/scheduler/frame_runner.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool {
namespace {

detail::SystemCode code_of(const detail::HostSystem& system) {
  return {.run = system.run, .context = system.state.get(), .explain = "hand-written"};
}

Status reserve_scratch(detail::World& world, const detail::HostSystem& system) {
  if (!system.uses_scratch || world.system_scratch().reserve(system.scratch_bytes)) return {};
  return world.memory().exhausted("a system's Scratch");
}

// Adds what a `when` reads to its system's manifest.
Status declare_condition(const Catalog& catalog, const SystemOptions& options, std::vector<Access>& access) {
  if (options.when.declare == nullptr) return {};
  detail::Manifest own{catalog, {}};
  options.when.declare(own);
  const auto reads_singleton = [&](const Access& line) {
    return line.mode == AccessMode::read && catalog.tables[line.table].kind == TableKind::singleton;
  };
  if (own.uses_scratch || !std::ranges::all_of(own.access, reads_singleton)) {
    return {Code::invalid_argument,
            detail::concat("the `when` of system `", options.name,
                           "` may only read singletons; test the rest in the system")};
  }
  detail::Manifest both{catalog, std::move(access)};
  for (const Access& line : own.access) both.add(line);
  access = std::move(both.access);
  return {};
}

}  // namespace

Status Scheduler::add(SystemOptions options, detail::HostSystem system) {
  TIDEPOOL_TRY(world_->may_restructure("add a system"));
  if (static_cast<std::size_t>(options.phase) >= kPhaseCount) {
    return {Code::invalid_argument, detail::concat("system `", options.name, "` has no valid phase")};
  }
  TIDEPOOL_TRY(reserve_scratch(*world_, system));
  TIDEPOOL_TRY(declare_condition(world_->catalog(), options, system.access));
  SystemInfo info{std::move(options.name),
                  options.phase,
                  std::move(options.before),
                  std::move(options.after),
                  std::move(options.prefer_before),
                  std::move(options.group),
                  options.every,
                  std::move(system.access)};
  detail::SystemCode code = code_of(system);
  code.when = options.when.holds;
  return world_->runner().schedule().add(std::move(info), std::move(code), system.state, options.when.state);
}

Status Scheduler::replace(std::string_view name, detail::HostSystem system) {
  TIDEPOOL_TRY(world_->may_restructure("substitute a system"));
  TIDEPOOL_TRY(reserve_scratch(*world_, system));
  return world_->runner().schedule().substitute(name, system.access, code_of(system), system.state);
}

Status Scheduler::seal() {
  TIDEPOOL_TRY(world_->may_restructure("seal the schedule"));
  return world_->runner().seal();
}

Status Scheduler::reserve(std::size_t effects) {
  TIDEPOOL_TRY(world_->may_restructure("reserve"));
  std::size_t record_size = 0;
  for (const DomainInfo& domain : world_->catalog().domains) {
    for (const TableIndex table : domain.tables) {
      record_size = std::max<std::size_t>(record_size, world_->table(table).layout().record.size);
    }
  }
  const bool reserved = effects <= detail::kMaxEntityId && world_->commands().reserve(effects, record_size);
  return reserved ? Status() : world_->commands().out_of_memory();
}

Status Scheduler::pump(double seconds) { return world_->runner().pump(seconds); }
Status Scheduler::step() { return world_->runner().step(); }

Status Scheduler::frame_start(double seconds) { return world_->runner().start_frame(seconds); }
std::uint32_t Scheduler::ticks_due() const { return world_->runner().clock().ticks_due(); }
Status Scheduler::fixed_update() { return world_->runner().continue_frame(Phase::fixed_update); }
Status Scheduler::update() { return world_->runner().continue_frame(Phase::update); }
Status Scheduler::late_update() { return world_->runner().continue_frame(Phase::late_update); }
Status Scheduler::frame_end() { return world_->runner().continue_frame(Phase::frame_end); }

void Scheduler::pause() { world_->runner().set_paused(true); }
void Scheduler::resume() { world_->runner().set_paused(false); }
bool Scheduler::is_paused() const { return world_->runner().is_paused(); }

Status Scheduler::set_time_scale(double scale) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world_->check_open("set the time scale"));
  TIDEPOOL_TRY(detail::check_time_scale(scale));
  world_->runner().clock().set_time_scale(scale);
  return {};
}

double Scheduler::time_scale() const { return world_->runner().clock().time_scale(); }
Frame Scheduler::time() const {
  const detail::DefaultFloatMode float_mode;
  return world_->runner().clock().time(Phase::update);
}

Status Scheduler::set_enabled(std::string_view name, bool enabled) {
  TIDEPOOL_TRY(world_->check_open("enable or disable a system"));
  return world_->runner().schedule().set_enabled(name, enabled);
}
bool Scheduler::is_enabled(std::string_view name) const {
  return world_->runner().schedule().is_enabled(name);
}

std::uint64_t Scheduler::missed_events(std::string_view system) const {
  return detail::count_missed_events(world_->ephemeral(), world_->runner().schedule(), system);
}

Status Scheduler::hold_calls(bool holds) {
  TIDEPOOL_TRY(world_->runner().check_between_frames("hold or release calls"));
  world_->runner().waiting_calls().set_holding(holds);
  return holds ? Status() : world_->runner().waiting_calls().commit();
}

Status Scheduler::confirm(std::int64_t frame) {
  TIDEPOOL_TRY(world_->runner().check_between_frames("confirm a frame"));
  world_->runner().waiting_calls().release_through(frame);
  return world_->runner().waiting_calls().commit();
}

std::size_t Scheduler::waiting_calls() const { return world_->runner().waiting_calls().count(); }

const FrameReport& Scheduler::last_report() const { return world_->runner().last_report(); }
std::string Scheduler::explain() const { return world_->runner().schedule().explain(); }

}  // namespace tidepool
