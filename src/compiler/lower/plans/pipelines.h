// Lowers physical plans. Each operator wraps the code of whatever consumes its rows, so a run of scans,
// filters and probes becomes one nest of loops with nothing stored between them.
#pragma once

#include <utility>

#include "planner/physical/physical.h"
#include "src/compiler/lower/plans/metering.h"
#include "src/compiler/lower/values/buffers.h"

namespace tidepool::lower {

/// What the consumer of a plan's rows reads.
using Needs = planner::References;

/// The code that goes ahead of the statement being lowered, and so runs once for all of its rows.
class Prelude {
 public:
  explicit Prelude(Builder& out) : out_(out) {}

  bool empty() const { return block_.empty(); }
  /// A mutable variable that lasts for the whole statement.
  Expr variable(const std::string& name, const Expr& initial);
  void add(loop::Block statements);
  loop::Block take() { return std::exchange(block_, {}); }

 private:
  Builder& out_;
  loop::Block block_;
};

class OutwardSearch;
class Parts;

/// Hands each operator of a plan to the class that lowers its kind.
class Pipelines {
 public:
  Pipelines(Builder& out, Expressions& expressions, const planner::RoutinePlan& plans);

  /// Adds code that runs `consume` for each row of `plan`, with `needs` in scope. Calls `consume` once.
  void produce(const planner::Plan& plan, const Needs& needs, const Body& consume);
  /// The same for a system's driver.
  void drive(const planner::Plan& plan, const Body& consume);
  /// Runs `consume` where the predicates from `first` on all hold.
  void filter(const std::vector<sql::Expr>& predicates, const Body& consume, std::size_t first = 0);

  /// Has `work` run just before the driver of the joins that are being lowered, and before what was deferred
  /// earlier.
  void defer(Body work) { deferred_.push_back(std::move(work)); }
  void on_ahead(std::function<void(const sql::Expr&)> run) { run_ahead_ = std::move(run); }

  /// Null unless workers have run the operator that is shared.
  Parts* parts() const { return parts_; }
  void use_parts(Parts* parts) { parts_ = parts; }
  /// In a part: `plan` is to give only the stripes that its worker claims.
  void stripe(const planner::Plan& plan) { striped_ = &plan; }
  /// The number of the current stripe, or null outside one.
  const Expr& stripe_number() const { return stripe_number_; }
  /// Whether the scan that is about to be added is that one.
  bool takes_stripe() { return std::exchange(takes_stripe_, false); }

  /// Names what is to lower the next NearbyAccess.
  void use_search(OutwardSearch& search) { search_ = &search; }

  /// Whether the next loop is a system's driver.
  bool is_driving() const { return driving_; }
  Metering& metering() { return metering_; }
  Prelude& prelude() { return prelude_; }

 private:
  friend class OperatorLowering;

  void leave_if_empty(const planner::Plan& plan, loop::LabelId end);
  void add_operator(const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add_striped(const planner::Plan& plan, const Needs& needs, const Needs& wanted, const Body& consume);
  void each_stripe(const Body& body);
  void check_faults(const planner::CheckFaults& node, const planner::Plan& plan, const Needs& needs,
                    const Body& consume);
  void project(const planner::Project& node, const planner::Plan& input, Needs needs, const Body& consume);

  Builder& out_;
  Expressions& expressions_;
  const planner::RoutinePlan& plans_;
  Metering metering_;
  Prelude prelude_;
  bool driving_ = false;
  std::vector<Body> deferred_;
  std::function<void(const sql::Expr&)> run_ahead_;
  Parts* parts_ = nullptr;
  OutwardSearch* search_ = nullptr;
  const planner::Plan* striped_ = nullptr;
  Expr stripe_number_;
  bool takes_stripe_ = false;
};

/// The base of each class that lowers one kind of operator.
class OperatorLowering {
 public:
  explicit OperatorLowering(Pipelines& pipelines)
      : pipelines_(pipelines),
        out_(pipelines.out_),
        expressions_(pipelines.expressions_),
        plans_(pipelines.plans_) {}

 protected:
  /// `needs`, and what these read.
  Needs with(Needs needs, const std::vector<sql::Expr>& exprs) const;
  Needs with(Needs needs, const std::vector<sql::Definition>& definitions) const;

  Pipelines& pipelines_;
  Builder& out_;
  Expressions& expressions_;
  const planner::RoutinePlan& plans_;
};

}  // namespace tidepool::lower
