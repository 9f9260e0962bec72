// Adding, substituting, enabling, sealing and describing systems.
#include "src/runtime/scheduler/schedule.h"

#include <algorithm>
#include <tuple>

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

bool has_cursor(const Catalog& catalog, const Access& access) {
  return access.mode ==
         (catalog.tables[access.table].kind == TableKind::event ? AccessMode::read : AccessMode::watch);
}

void add_reader(EphemeralStore& store, const SystemInfo& info, ReaderId reader) {
  each_log_read(store, info, [&](EventLog& log) { log.add_reader(reader); });
  for (const Access& access : info.access) {
    if (access.mode == AccessMode::watch) store.table(access.table).changes().add_reader(reader);
  }
}

Schedule::Schedule(EphemeralStore& store, const Program& program, bool fuse)
    : store_(store), declared_count_(program.systems.size()), fuse_(fuse) {
  for (std::size_t i = 0; i < program.systems.size(); ++i)
    append(program.catalog.systems[i], declared_entry(program.catalog.systems[i], program.systems[i]));
}

Schedule::Entry Schedule::declared_entry(const SystemInfo& info, const SystemCode& code) const {
  return {.code = code,
          .when_context = code.context,
          .products = Products::of(store_.catalog(), info, code.sharing)};
}

void Schedule::append(SystemInfo info, Entry entry) {
  infos_.push_back(std::move(info));
  entries_.push_back(std::move(entry));
  connect(static_cast<SystemIndex>(infos_.size() - 1));
}

void Schedule::connect(SystemIndex system) {
  const SystemInfo& info = infos_[system];
  Entry& entry = entries_[system];
  add_reader(store_, info, system);
  entry.watched.clear();
  entry.removals.clear();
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
  refresh(system);
}

Status Schedule::revise(const Revision& revision) {
  std::vector<SystemInfo> infos = revision.infos;
  std::vector<Entry> entries;
  for (const SystemInfo& info : revision.infos) {
    entries.push_back(declared_entry(info, revision.systems[entries.size()]));
    Entry& entry = entries.back();
    const SystemIndex earlier = find(info.name).value_or(kNoReader);
    if (earlier >= declared_count_) continue;
    const Entry& before = entries_[earlier];
    entry.enabled = before.enabled || before.has_faulted;
    if (before.owner == nullptr) continue;
    TIDEPOOL_TRY(check_substitute(store_.catalog(), info, before.substitute_access));
    const auto when = entry.code.when;
    std::tie(entry.code, entry.owner, entry.substitute_access) =
        std::tie(before.code, before.owner, before.substitute_access);
    entry.code.when = when;
  }
  for (std::size_t own = declared_count_; own < infos_.size(); ++own) {
    TIDEPOOL_TRY(check_name(infos_[own], revision.infos));
    infos.push_back(infos_[own]);
    entries.push_back(entries_[own]);
  }
  if (sealed_) TIDEPOOL_TRY(order_phases(infos));
  hand_over_cursors(infos);
  if (infos != infos_) retired_infos_.push_back(std::exchange(infos_, std::move(infos)));
  entries_ = std::move(entries);
  declared_count_ = revision.infos.size();
  for (SystemIndex system = 0; system < infos_.size(); ++system) connect(system);
  if (sealed_) place_phases();
  return {};
}

void Schedule::hand_over_cursors(std::span<const SystemInfo> successors) {
  const Catalog& catalog = store_.catalog();
  std::vector<ReaderId> positions;
  for (const SystemInfo& info : infos_)
    positions.push_back(static_cast<ReaderId>(std::ranges::find(successors, info.name, &SystemInfo::name) -
                                              successors.begin()));
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    const bool is_event = catalog.tables[table].kind == TableKind::event;
    if (!is_event && !catalog.tables[table].removals) continue;
    const auto reads_it = [&](const Access& access) {
      return access.table == table && has_cursor(catalog, access);
    };
    std::vector<ReaderId> readers = positions;
    for (ReaderId& reader : readers) {
      if (reader == successors.size() || std::ranges::none_of(successors[reader].access, reads_it))
        reader = kNoReader;
    }
    is_event ? store_.events(table).renumber_readers(readers)
             : store_.table(table).changes().renumber_readers(readers);
  }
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

Status Schedule::check_name(const SystemInfo& info, std::span<const SystemInfo> others) {
  const auto has_it = [&](const SystemInfo& other) {
    return other.name == info.name || is_in_group(other, info.name);
  };
  if (is_in_group(info, info.name) || std::ranges::any_of(others, has_it)) {
    return {Code::already_exists,
            concat("a system or group is already called `", info.name, "`; choose another name")};
  }
  for (const SystemInfo& other : others) {
    if (!is_in_group(info, other.name)) continue;
    return {Code::already_exists,
            concat("the group `", other.name, "` has the name of a system; choose another name")};
  }
  return {};
}

Status Schedule::add(SystemInfo info, SystemCode code, Shared<void> owner, Shared<void> condition) {
  TIDEPOOL_TRY(check_open("add the system", info.name));
  if (info.name.empty())
    return {Code::invalid_argument, "a system needs a name, for ordering and for reports"};
  if (info.every == 0) {
    return {Code::invalid_argument,
            concat("system `", info.name, "` has every = 0; give 1 to run it each time")};
  }
  TIDEPOOL_TRY(check_name(info, infos_));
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
  entry.substitute_access.assign(access.begin(), access.end());
  return {};
}

Status Schedule::seal() {
  if (sealed_) return {};
  TIDEPOOL_TRY(order_phases(infos_));
  place_phases();
  sealed_ = true;
  return {};
}

Status Schedule::order_phases(std::span<const SystemInfo> infos) {
  std::array<std::vector<SystemIndex>, kPhaseCount> orders;
  std::vector<std::string> problems;
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
    PhaseOrder order = order_phase(store_.catalog(), infos, static_cast<Phase>(phase));
    for (const OrderProblem& problem : order.problems) problems.push_back(problem.message);
    orders[phase] = std::move(order.order);
  }
  if (!problems.empty()) return {Code::schedule, join_text(problems, "\n")};
  orders_ = std::move(orders);
  return {};
}

void Schedule::place_phases() {
  for (std::size_t phase = 0; phase < kPhaseCount; ++phase)
    places_[phase] = place_systems(store_.catalog(), neighbours(orders_[phase]), fuse_);
}

std::vector<Neighbour> Schedule::neighbours(std::span<const SystemIndex> order) const {
  std::vector<Neighbour> list;
  for (const SystemIndex system : order) list.push_back({&infos_[system], &entries_[system].code.sharing});
  return list;
}

Status Schedule::set_enabled(std::string_view name, bool enabled) {
  if (const std::optional<SystemIndex> system = find(name)) {
    entries_[*system].enabled = enabled;
    entries_[*system].has_faulted = false;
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
  entries_[system].has_faulted = true;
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
