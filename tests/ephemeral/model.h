// The plainest possible entity store, with the rules written out, to check the real one against.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "tidepool/handle.h"
#include "tidepool/status.h"

namespace tidepool::test {

using detail::RawHandle;

/// One domain of four tables. Each has the same record, and gives its columns other meanings.
enum ModelTable : std::uint32_t {
  kPlain,    ///< No guards.
  kIndexed,  ///< `number` has a bucketed index and `other` a lookup.
  kTree,     ///< `first` is the parent, and `number` the depth.
  kLinks,    ///< `first` cascades or destroys, and `second` clears.
  kModelTables
};

struct ModelRecord {
  std::int32_t number = 0;
  std::int32_t other = 0;
  RawHandle first;
  RawHandle second;

  bool operator==(const ModelRecord&) const = default;
};

class Model {
 public:
  static constexpr int kBuckets = 6;
  static constexpr int kMaxDepth = 4;

  struct Row {
    ModelRecord record;
    bool enabled = true;
  };
  struct Entity {
    RawHandle handle;
    std::array<std::optional<Row>, kModelTables> rows;
  };

  Model(bool tree_cascades, bool links_destroy)
      : tree_cascades_(tree_cascades), links_destroy_(links_destroy) {}

  std::map<std::uint32_t, Entity> entities;

  bool is_alive(RawHandle handle) const {
    return entities.contains(handle.id) && entities.at(handle.id).handle == handle;
  }
  Row* find(ModelTable table, RawHandle handle) {
    return is_alive(handle) && entities[handle.id].rows[table] ? &*entities[handle.id].rows[table] : nullptr;
  }

  int depth_of(RawHandle handle) {
    const RawHandle parent = find(kTree, handle)->record.first;
    return parent ? depth_of(parent) + 1 : 0;
  }

  /// What writing this record to the entity's row, present or not, must give. `handle` is none for a new
  /// entity.
  Code check(ModelTable table, RawHandle handle, const ModelRecord& record) {
    if (table == kIndexed && (record.number < 0 || record.number >= kBuckets)) return Code::constraint;
    if (table != kTree || !record.first) return Code::ok;
    if (record.first == handle) return Code::constraint;
    if (find(kTree, record.first) == nullptr) return Code::stale_handle;
    if (steps_up(record.first, handle)) return Code::constraint;
    int height = 0;
    for (const auto& [id, entity] : entities) {
      if (entity.rows[kTree]) height = std::max(height, steps_up(entity.handle, handle).value_or(0));
    }
    return depth_of(record.first) + 1 + height > kMaxDepth ? Code::constraint : Code::ok;
  }

  /// Deals with a recorded row's references to what has died. Returns false if the row is dropped.
  bool settle_recorded(ModelTable table, RawHandle handle, ModelRecord& record) {
    if (table == kTree && record.first && find(kTree, record.first) == nullptr) {
      record.first = {};
      return !tree_cascades_;
    }
    if (table == kLinks && !is_alive(record.second)) record.second = {};
    if (table != kLinks || !record.first || is_alive(record.first)) return true;
    if (links_destroy_) destroy(handle);
    return false;
  }

  void write(ModelTable table, RawHandle handle, const ModelRecord& record) {
    const Row* old = find(table, handle);
    entities[handle.id].handle = handle;
    entities[handle.id].rows[table] = Row{record, old == nullptr || old->enabled};
  }

  void detach(ModelTable table, RawHandle handle) {
    entities[handle.id].rows[table].reset();
    if (table == kTree) orphan(handle, false);
  }

  void destroy(RawHandle handle) {
    entities.erase(handle.id);
    orphan(handle, true);
    std::vector<RawHandle> doomed;
    for (auto& [id, entity] : entities) {
      std::optional<Row>& links = entity.rows[kLinks];
      if (links && links->record.second == handle) links->record.second = {};
      if (!links || links->record.first != handle) continue;
      links.reset();
      if (links_destroy_) doomed.push_back(entity.handle);
    }
    for (const RawHandle other : doomed) destroy(other);
  }

 private:
  std::optional<int> steps_up(RawHandle from, RawHandle to) {
    for (int steps = 0; from; from = find(kTree, from)->record.first, ++steps) {
      if (from == to) return steps;
    }
    return std::nullopt;
  }

  void orphan(RawHandle parent, bool destroyed) {
    const auto is_child = [&](const auto& entry) {
      return entry.second.rows[kTree] && entry.second.rows[kTree]->record.first == parent;
    };
    for (auto child = entities.begin();
         (child = std::find_if(entities.begin(), entities.end(), is_child)) != entities.end();) {
      if (!tree_cascades_) {
        child->second.rows[kTree]->record.first = {};
      } else if (destroyed) {
        destroy(child->second.handle);
      } else {
        detach(kTree, child->second.handle);
      }
    }
  }

  bool tree_cascades_;
  bool links_destroy_;
};

}  // namespace tidepool::test
