// An open database. Generated code derives its own Database from this one, adding queries and commands.
#pragma once

#include <memory>
#include <utility>

#include "tidepool/detail/world.h"

namespace tidepool {

class Database {
 public:
  static Result<Database> open(detail::Program program, Options options = {});

  const Catalog& catalog() const { return world_->catalog(); }

  /// For generated code and the interpreter.
  detail::World& world() const { return *world_; }

 private:
  explicit Database(std::unique_ptr<detail::World> world) : world_(std::move(world)) {}

  std::unique_ptr<detail::World> world_;
};

}  // namespace tidepool
