// The systems of one database, declared and hand-written: which exist, which are enabled, and their order.
#pragma once

#include <array>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/runtime/scheduler/order.h"
#include "src/runtime/scheduler/passes.h"
#include "storage/ephemeral/worker_buffer.h"
#include "tidepool/detail/ephemeral_store.h"
#include "tidepool/detail/program.h"

namespace tidepool::detail {

/// Whether this line reads events or watches changes.
bool has_cursor(const Catalog& catalog, const Access& access);
/// Gives a system its cursors in the event tables and the tracked tables that it reads.
void add_reader(EphemeralStore& store, const SystemInfo& info, ReaderId reader);

/// A system's position here is also its ReaderId. Declared systems come first.
class Schedule {
 public:
  struct Entry {
    /// Enabled, and in no disabled group.
    bool active = true;
    SystemCode code;
    /// A substitute has a context of its own, but the original's `when`.
    void* when_context = nullptr;
    Shared<void> when_owner = {};
    /// Null unless the host wrote it.
    Shared<void> owner;
    bool enabled = true;
    /// Whether a fault has disabled it.
    bool has_faulted = false;
    /// A substitute's own manifest.
    std::vector<Access> substitute_access = {};

    Products products = {};
    /// The tracked tables whose marks it reads, and the tables of removals.
    std::vector<TableIndex> watched = {};
    std::vector<TableIndex> removals = {};
    /// Whether it reads events or changes, which a later run would not see again.
    bool consumes_input = false;
  };

  Schedule(EphemeralStore& store, const Program& program, bool fuse);

  /// These two are refused once the schedule is sealed.
  Status add(SystemInfo info, SystemCode code, Shared<void> owner, Shared<void> condition = {});
  Status substitute(std::string_view name, std::span<const Access> access, SystemCode code,
                    Shared<void> owner);
  /// Puts these in place of the declared systems, or fails and changes nothing. One that keeps its name keeps
  /// its cursors, its switch and its substitute. `revision` must last until the next.
  Status revise(const Revision& revision);
  /// Fixes the order, or reports every problem with it and stays open.
  Status seal();
  bool is_sealed() const { return sealed_; }

  /// `name` is a system's or a group's.
  Status set_enabled(std::string_view name, bool enabled);
  /// Whether a system would run, or a group and all those around it are enabled.
  bool is_enabled(std::string_view name) const;
  void disable(SystemIndex system);

  /// Once `startup` has run, no events are kept for its systems.
  bool has_started() const { return started_; }
  void set_started(bool started);

  std::size_t size() const { return infos_.size(); }
  const SystemInfo& info(SystemIndex system) const { return infos_[system]; }
  std::span<const SystemInfo> infos() const { return infos_; }
  std::span<const SystemInfo> declared() const { return infos().first(declared_count_); }
  const Entry& entry(SystemIndex system) const { return entries_[system]; }
  /// Empty until sealed. Disabled systems keep their places.
  std::span<const SystemIndex> order(Phase phase) const { return orders_[static_cast<std::size_t>(phase)]; }

  /// One for each of order().
  std::span<const Placement> places(Phase phase) const { return places_[static_cast<std::size_t>(phase)]; }

  std::string explain() const;
  /// The lines of explain() for each system of the phase.
  std::vector<std::string> explain_systems(const PhaseOrder& order) const;

 private:
  std::optional<SystemIndex> find(std::string_view name) const;
  bool is_group(std::string_view name) const;
  bool is_group_enabled(std::string_view group) const;
  Status check_open(std::string_view action, std::string_view name) const;
  static Status check_name(const SystemInfo& info, std::span<const SystemInfo> others);
  Entry declared_entry(const SystemInfo& info, const SystemCode& code) const;
  void append(SystemInfo info, Entry entry);
  void connect(SystemIndex system);
  void hand_over_cursors(std::span<const SystemInfo> successors);
  Status order_phases(std::span<const SystemInfo> infos);
  void place_phases();
  void refresh(SystemIndex system);
  void refresh_all();
  std::vector<Neighbour> neighbours(std::span<const SystemIndex> order) const;
  std::string explain_system(SystemIndex system, const PhaseOrder& order, std::string_view placement) const;

  EphemeralStore& store_;
  std::vector<SystemInfo> infos_;
  /// Reports and profilers keep the names of systems for as long as the database lasts.
  std::vector<std::vector<SystemInfo>> retired_infos_;
  std::vector<Entry> entries_;
  std::size_t declared_count_;
  std::set<std::string, std::less<>> disabled_groups_;
  std::array<std::vector<SystemIndex>, kPhaseCount> orders_;
  std::array<std::vector<Placement>, kPhaseCount> places_;
  bool fuse_;
  bool sealed_ = false;
  bool started_ = false;
};

}  // namespace tidepool::detail
