// The two ways in which typed code comes by its right to use a table.
#pragma once

#include <cstdint>

#include "tidepool/detail/world.h"

namespace tidepool::detail {

/// Held by what `Database::table()` returns. Inside a system, each use is checked against the manifest.
class HostPermit {
 public:
  explicit HostPermit(World& world) : world_(&world) {}

  World& world() const { return *world_; }
  template <class Grant>
  bool allows() const {
    return world_->may_access(Grant::Traits::kIndex, Grant::kWrites ? AccessMode::write : AccessMode::read);
  }

 private:
  World* world_;
};

/// Held by a system's parameter, which is part of the manifest and so needs no check while its run lasts.
class RunPermit {
 public:
  explicit RunPermit(World& world) : world_(&world), run_number_(world.run_number()) {}

  World& world() const {
    check_run();
    return *world_;
  }
  template <class Grant>
  bool allows() const {
    check_run();
    return true;
  }

 private:
  void check_run() const {
    if (kDebugChecks && world_->run_number() != run_number_) world_->abort_on_kept_parameter();
  }

  World* world_;
  std::uint64_t run_number_;
};

}  // namespace tidepool::detail
