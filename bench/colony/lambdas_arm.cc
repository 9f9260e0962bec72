// The colony as C++ lambdas over Tidepool's tables.
#include "bench/colony/by_hand.h"
#include "bench/measure.h"

namespace bench {
namespace {

using namespace colony;
using Entity = tidepool::Handle<Colonist>;

class LambdasArm : public HandWrittenArm {
 public:
  explicit LambdasArm(tidepool::Database database) : db_(std::move(database)) {}

  void run_frame(std::int64_t frame) override {
    Ledger sums = ledger;
    db_.each<Creature, Needs>([](auto c, auto n) { rules::grow(c, n); });
    db_.each<Mind, Creature, const Needs, const Health>(
        [](auto m, auto c, auto n, auto h) { rules::decide(m, c, n, h); });
    db_.each<Motion, const Mind, const Place, Creature>(
        [](auto v, auto m, auto p, auto c) { rules::steer(v, m, p, c); });
    db_.each<Place, Motion>([](auto p, auto v) { rules::walk(p, v); });
    db_.each<const Mind, Needs, const Place>([&](auto m, auto n, auto p) { rules::work(m, n, p, sums); });
    db_.each<Creature, const Mind>([&](Entity entity, auto c, auto m) {
      rules::sting(c, m, sums, [&](const Poisoned& poison) { stung_.emplace_back(entity, poison); });
    });
    db_.each<Poisoned, Health>([&](Entity entity, auto sick, auto h) {
      if (rules::fester(sick, h, sums)) cured_.push_back(entity);
    });
    db_.each<Health, Needs, tidepool::Maybe<const Poisoned>>([&](auto h, auto n, auto sick) {
      rules::heal(h, n, frame + h.id, sums, [&] { return static_cast<bool>(sick); });
    });
    ledger = sums;
    const auto poisoned = db_.table<Poisoned>();
    for (const auto& [entity, poison] : stung_) {
      if (poisoned.find(entity)) require(poisoned.detach(entity));
      require(poisoned.attach(entity, poison));
    }
    for (const Entity entity : cured_) require(poisoned.detach(entity));
    stung_.clear();
    cured_.clear();
  }

  std::int64_t outcome() override { return outcome_of(db_); }

 private:
  tidepool::Database db_;
  std::vector<std::pair<Entity, Poisoned>> stung_;
  std::vector<Entity> cured_;
};

}  // namespace

std::int64_t outcome_of(tidepool::Database& database) {
  std::int64_t sum = 0;
  database.each<const Creature, const Place, const Needs, const Health>(
      [&](auto c, auto p, auto n, auto h) { sum += rules::checksum(c, p, n, h); });
  return sum;
}

std::unique_ptr<HandWrittenArm> make_lambdas_arm(tidepool::Database database) {
  return std::make_unique<LambdasArm>(std::move(database));
}

}  // namespace bench
