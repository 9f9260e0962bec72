// Adding, substituting, enabling, sealing and describing systems.
#include "src/runtime/scheduler/schedule.h"

#include <algorithm>

#include "src/base/strings.h"
#include "src/runtime/scheduler/manifest.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

template <class Visit>
void each_log_read(const EphemeralStore& store, const SystemInfo& system, Visit visit) {
  for (const Access& access : system.access) {
    const bool is_event = store.catalog().tables[access.table].kind == TableKind::event;
    if (is_event && access.mode == AccessMode::read) visit(store.events(access.table));
  }
}

std::string indented(std::string_view text, std::string_view margin) {
  std::string out;
  for (const std::string_view line : split(text, '\n')) out += concat(margin, line, "\n");
  return out;
}

}  // namespace

void add_reader(EphemeralStore& store, const SystemInfo& info, ReaderId reader) {
  each_log_read(store, info, [&](EventLog& log) { log.add_reader(reader); });
  for (const Access& access : info.access) {
    if (access.mode == AccessMode::watch) store.table(access.table).changes().add_reader(reader);
  }
}

Schedule::Schedule(EphemeralStore& store, const Program& program, bool fuse) : store_(store), fuse_(fuse) {
  for (std::size_t i = 0; i < program.systems.size(); ++i) {
    append(program.catalog.systems[i], {.code = program.systems[i],
                                        .when_context = program.systems[i].context,
                                        .products = Products::of(program.catalog, program.catalog.systems[i],
                                                                 program.systems[i].sharing)});
  }
}

void Schedule::append(SystemInfo info, Entry entry) {
  const auto system = static_cast<SystemIndex>(infos_.size());
  add_reader(store_, info, system);
  const Catalog& catalog = store_.catalog();
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    const std::optional<TableIndex> removals = catalog.tables[table].removals;
    if (removals && allows(info.access, {table, std::nullopt, AccessMode::watch}))
      entry.watched.push_back(table);
    if (removals && allows(info.access, {*removals, std::nullopt, AccessMode::read}))
      entry.removals.push_back(*removals);
  }
  entry.consumes_input = !entry.watched.empty();
  each_log_read(store_, info, [&](EventLog& /*log*/) { entry.consumes_input = true; });
  infos_.push_back(std::move(info));
  entries_.push_back(std::move(entry));
  refresh(system);
}

std::optional<SystemIndex> Schedule::find(std::string_view name) const {
  const auto found =
      std::find_if(infos_.begin(), infos_.end(), [&](const SystemInfo& info) { return info.name == name; });
  if (found == infos_.end()) return std::nullopt;
  return static_cast<SystemIndex>(found - infos_.begin());
}

bool Schedule::is_group(std::string_view name) const {
  return std::any_of(infos_.begin(), infos_.end(),
                     [&](const SystemInfo& info) { return is_in_group(info, name); });
}

Status Schedule::check_open(std::string_view action, std::string_view name) const {
  if (!sealed_) return {};
  return {Code::refused,
          concat("cannot ", action, " `", name, "`: the schedule is sealed; do it before the first frame, ",
                 "and use set_enabled() to switch systems later")};
}

Status Schedule::add(SystemInfo info, SystemCode code, Shared<void> owner, Shared<void> condition) {
  TIDEPOOL_TRY(check_open("add the system", info.name));
  if (info.name.empty())
    return {Code::invalid_argument, "a system needs a name, for ordering and for reports"};
  if (info.every == 0) {
    return {Code::invalid_argument,
            concat("system `", info.name, "` has every = 0; give 1 to run it each time")};
  }
  if (find(info.name) || is_group(info.name) || is_in_group(info, info.name)) {
    return {Code::already_exists,
            concat("a system or group is already called `", info.name, "`; choose another name")};
  }
  for (const SystemInfo& other : infos_) {
    if (!is_in_group(info, other.name)) continue;
    return {Code::already_exists,
            concat("the group `", other.name, "` has the name of a system; choose another name")};
  }
  append(std::move(info), {.code = std::move(code),
                           .when_context = condition.get(),
                           .when_owner = condition,
                           .owner = std::move(owner)});
  return {};
}

Status Schedule::substitute(std::string_view name, std::span<const Access> access, SystemCode code,
                            Shared<void> owner) {
  TIDEPOOL_TRY(check_open("substitute", name));
  const std::optional<SystemIndex> system = find(name);
  if (!system) return {Code::not_found, concat("cannot substitute `", name, "`: no system has that name")};
  TIDEPOOL_TRY(check_substitute(store_.catalog(), infos_[*system], access));
  Entry& entry = entries_[*system];
  code.when = entry.code.when;
  entry.code = std::move(code);
  entry.owner = std::move(owner);
  return {};
}

Status Schedule::seal() {
  if (sealed_) return {};
  std::array<std::vector<SystemIndex>, kPhaseCount> orders;
  std::vector<std::string> problems;
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
    PhaseOrder order = order_phase(store_.catalog(), infos_, static_cast<Phase>(phase));
    for (const OrderProblem& problem : order.problems) problems.push_back(problem.message);
    orders[phase] = std::move(order.order);
  }
  if (!problems.empty()) return {Code::schedule, join_text(problems, "\n")};
  orders_ = std::move(orders);
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase)
    places_[phase] = place_systems(store_.catalog(), neighbours(orders_[phase]), fuse_);
  sealed_ = true;
  return {};
}

std::vector<Neighbour> Schedule::neighbours(std::span<const SystemIndex> order) const {
  std::vector<Neighbour> list;
  for (const SystemIndex system : order) list.push_back({&infos_[system], &entries_[system].code.sharing});
  return list;
}

Status Schedule::set_enabled(std::string_view name, bool enabled) {
  if (const std::optional<SystemIndex> system = find(name)) {
    entries_[*system].enabled = enabled;
    refresh(*system);
    return {};
  }
  if (!is_group(name)) {
    return {Code::not_found,
            concat("no system or group is called `", name, "`; a nested group goes by its whole path")};
  }
  if (enabled) {
    disabled_groups_.erase(std::string(name));
  } else {
    disabled_groups_.emplace(name);
  }
  refresh_all();
  return {};
}

bool Schedule::is_enabled(std::string_view name) const {
  const std::optional<SystemIndex> system = find(name);
  return system ? entries_[*system].active : is_group(name) && is_group_enabled(name);
}

bool Schedule::is_group_enabled(std::string_view group) const {
  for (; !disabled_groups_.contains(group); group = group.substr(0, group.rfind('.'))) {
    if (group.find('.') == std::string_view::npos) return true;
  }
  return false;
}

void Schedule::disable(SystemIndex system) {
  entries_[system].enabled = false;
  refresh(system);
}

void Schedule::set_started(bool started) {
  started_ = started;
  refresh_all();
}

void Schedule::refresh(SystemIndex system) {
  const SystemInfo& info = infos_[system];
  Entry& entry = entries_[system];
  entry.active = entry.enabled && is_group_enabled(info.group);
  const bool listening = entry.active && !(started_ && info.phase == Phase::startup);
  each_log_read(store_, info, [&](EventLog& log) { log.set_listening(system, listening); });
}

void Schedule::refresh_all() {
  for (SystemIndex system = 0; system < infos_.size(); ++system) refresh(system);
}

std::string Schedule::explain() const {
  std::string text;
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
    const PhaseOrder order = order_phase(store_.catalog(), infos_, static_cast<Phase>(phase));
    if (order.order.empty() && order.problems.empty()) continue;
    text += concat(to_string(static_cast<Phase>(phase)), "\n");
    for (const OrderProblem& problem : order.problems) text += concat("  error: ", problem.message, "\n");
    for (const std::string& system : explain_systems(order)) text += system;
  }
  std::string on_call;
  for (SystemIndex system = 0; system < infos_.size(); ++system) {
    if (!infos_[system].phase) on_call += explain_system(system, {}, "");
  }
  return on_call.empty() ? text : concat(text, "on call\n", on_call);
}

std::vector<std::string> Schedule::explain_systems(const PhaseOrder& order) const {
  std::vector<std::string> texts;
  const std::vector<Neighbour> systems = neighbours(order.order);
  const std::vector<Placement> places = place_systems(store_.catalog(), systems, fuse_);
  for (std::size_t i = 0; i < systems.size(); ++i) {
    const std::string fusion = fuse_ ? describe_fusion(systems, places, i) : "not fused: fuse_systems is off";
    texts.push_back(
        explain_system(order.order[i], order, concat(fusion, "\n", describe_overlap(systems, places, i))));
  }
  return texts;
}

std::string Schedule::explain_system(SystemIndex system, const PhaseOrder& order,
                                     std::string_view placement) const {
  const SystemInfo& info = infos_[system];
  std::string text = concat("  ", info.name, info.group.empty() ? "" : "  group " + info.group,
                            info.every == 1 ? "" : concat("  every ", info.every),
                            entries_[system].active ? "" : "  [disabled]", "\n");
  for (const OrderEdge& edge : order.edges) {
    if (edge.second == system) text += concat("    after ", infos_[edge.first].name, ": ", edge.reason, "\n");
  }
  const std::string manifest =
      join_text(info.access, ", ", [&](const Access& access) { return describe(store_.catalog(), access); });
  return concat(text, indented(manifest, "    "), indented(placement, "    "),
                indented(entries_[system].code.explain, "    "));
}

}  // namespace tidepool::detail
