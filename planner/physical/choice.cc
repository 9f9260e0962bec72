// Asks of each table whether it would be a much better driver if it turned out small, and from what size on.
#include "planner/physical/choice.h"

#include "planner/cost/estimates.h"

namespace tidepool::planner {
namespace {

constexpr std::size_t kMostTables = 5;
// A table is tried at its expected size divided by powers of the step, up to the last.
constexpr double kStep = 4;
constexpr double kLastShrinking = 1024;
// A second plan doubles the query's code, so it must be able to win by this much.
constexpr double kLeastGain = 4;

class Contest {
 public:
  Contest(const Context& context, const Replan& replan, sql::AliasId holder, sql::AliasId challenger)
      : context_(context), replan_(replan), holder_(holder), challenger_(challenger) {}

  Plan plan(sql::AliasId driver, double shrinking) const {
    Statistics statistics = context_.statistics;
    statistics.rows[context_.symbols.aliases[challenger_].table] /= shrinking;
    Rules rules = context_.rules;
    rules.force_driver(driver);
    return replan_(statistics, rules);
  }

  // How many times cheaper the challenger is, once its table has shrunk by this much.
  double gain(double shrinking) const {
    const Plan challenge = plan(challenger_, shrinking);
    return driver_of(challenge) == challenger_ ? plan(holder_, shrinking).cost / challenge.cost : 0;
  }

  Alternative alternative() const {
    double shrinking = kStep;
    while (shrinking < kLastShrinking && gain(shrinking) <= 1) shrinking *= kStep;
    // The two plans break even somewhere within the last step.
    const double even = table_rows(context_, challenger_) / shrinking * (kStep / 2);
    return {challenger_, holder_, even / table_rows(context_, holder_), plan(challenger_, shrinking)};
  }

 private:
  const Context& context_;
  const Replan& replan_;
  sql::AliasId holder_;
  sql::AliasId challenger_;
};

}  // namespace

std::optional<Alternative> find_alternative(const Context& context, const Plan& chosen,
                                            const Replan& replan) {
  const std::optional<sql::AliasId> driver = driver_of(chosen);
  const Names names = names_provided_by(chosen);
  if (!driver || !context.table_of(*driver).id_column || names.aliases.size() > kMostTables)
    return std::nullopt;
  // An aligned join already starts from whichever of its tables is smallest at the call.
  const Plan* first = &chosen;
  while (!first->children.empty() && !std::holds_alternative<AlignedJoin>(first->node))
    first = &first->children[0];
  const Names walked = names_provided_by(*first);
  std::optional<sql::AliasId> best;
  double best_gain = kLeastGain;
  for (const sql::AliasId alias : names.aliases) {
    const TableInfo& table = context.table_of(alias);
    if (&table == &context.table_of(*driver) || !table.id_column || walked.aliases.contains(alias)) continue;
    const double gain = Contest(context, replan, *driver, alias).gain(kLastShrinking);
    if (gain <= best_gain) continue;
    best = alias;
    best_gain = gain;
  }
  return best ? std::optional(Contest(context, replan, *driver, *best).alternative()) : std::nullopt;
}

}  // namespace tidepool::planner
