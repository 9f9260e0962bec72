// Brings stored entities into today's domains, and says what becomes of each id and handle.
#pragma once

#include <unordered_map>

#include "src/runtime/snapshot/stored_state.h"
#include "storage/table/table_conversion.h"

namespace tidepool::detail {

/// Each domain continues at most one stored domain, whose ids and handles it keeps. A table that comes to it
/// from another *moves*: its entities become new ones there, under their old ids where those are free.
/// A dormant world *joins* the domains that are filled already: its entities are those that still live there.
class DomainMap final : public HandleMap {
 public:
  /// `sources` has the stored table that each of the store's continues. All three must outlive it.
  DomainMap(const StoredState& stored, EphemeralStore& store, const Sources& sources);

  /// Fills the store's domains that are not among `filled`, and adds them to that.
  Status load(std::set<DomainIndex>& filled, MigrationReport& report);

  bool keeps(DomainIndex from, DomainIndex to) const override {
    return heirs_[from] == to && !stand_ins_[from];
  }
  std::optional<RawHandle> carry(DomainIndex from, RawHandle handle, DomainIndex to) const override;
  /// The id in `to` of a stored entity, or 0 if it is not there.
  std::uint32_t new_id(DomainIndex from, std::uint32_t id, DomainIndex to) const;
  std::optional<DomainIndex> heir(DomainIndex from) const { return heirs_[from]; }
  /// The domains that have some of its entities.
  std::vector<DomainIndex> destinations(DomainIndex from) const;
  /// Whether one of the stored tables had a row for it, and none had one that was enabled.
  bool was_disabled(DomainIndex to, std::uint32_t id) const;

 private:
  /// By the stored id.
  using Moved = std::unordered_map<std::uint32_t, RawHandle>;

  void match_domains();
  void inherit(DomainIndex from, DomainIndex to);
  const Domain& before(DomainIndex from) const {
    return stand_ins_[from] ? *stand_ins_[from] : store_.domain(*heirs_[from]);
  }
  /// The stored table of one that moves.
  const StoredRows* mover(TableIndex table) const;
  /// Makes an entity for each of a moving table's rows that has none yet. With `keeps_ids`, it passes over
  /// those whose ids are taken. Returns how many ids are not what they were.
  Result<std::int64_t> move_entities(TableIndex table, bool keeps_ids);

  const StoredState& stored_;
  EphemeralStore& store_;
  const Sources& sources_;
  /// By the stored domain, and by the store's.
  std::vector<std::optional<DomainIndex>> heirs_;
  std::vector<std::optional<DomainIndex>> ancestors_;
  /// They hold the entities of the stored domains that have no heir, or join theirs.
  std::vector<std::unique_ptr<Domain>> stand_ins_;
  std::map<std::pair<DomainIndex, DomainIndex>, Moved> moved_;
};

}  // namespace tidepool::detail
