// The queries of the planner benchmark, and the plans that were generated for each.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/realm/realm.h"
#include "planner/rules.h"

namespace bench {

/// A query whose plan is held in place by switching rules off.
struct Probe {
  std::string text;
  std::vector<tidepool::planner::Rule> disabled = {};
  /// An operator that the plan must have.
  std::string op = {};
};

/// A cost constant is the time of one query, less that of another, for each of `units`.
struct Calibration {
  std::string constant;
  double value = 0;
  Probe query;
  Probe baseline;
  double units = 1;
};

std::vector<Calibration> calibrations();
/// Queries whose chosen plan is timed beside every other.
std::vector<std::string> mixed_queries();

struct GeneratedPlan {
  /// What was forced. Empty for the planner's own choice.
  std::string label;
  /// Its estimated cost, and its operators.
  std::string shape;
  tidepool::Status (*run)(tidepool::Database& database, Checksum& rows) = nullptr;
};

struct GeneratedPlans {
  std::shared_ptr<tidepool::Database> database;
  /// For each calibration, its query and its baseline.
  std::vector<std::vector<GeneratedPlan>> calibrations;
  /// For each mixed query, the chosen plan and then the others.
  std::vector<std::vector<GeneratedPlan>> mixed;
};

/// Defined by the code that `generate.cc` writes.
GeneratedPlans generated_plans();

}  // namespace bench
