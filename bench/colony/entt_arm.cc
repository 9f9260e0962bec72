// The colony on EnTT, with the six components that every creature has in one owning group.
#include "bench/colony/by_hand.h"

#if __has_include(<entt/entt.hpp>)
#include <entt/entt.hpp>

namespace bench {
namespace {

using namespace colony;

class EnttArm : public HandWrittenArm {
 public:
  explicit EnttArm(tidepool::Database& database) {
    creatures();
    // EnTT goes from its last entity to its first, which changes no result here.
    database.each<const Creature, const Mind, const Place, const Motion, const Needs, const Health>(
        [&](auto c, auto m, auto p, auto v, auto n, auto h) {
          const entt::entity entity = registry_.create();
          registry_.emplace<Creature>(entity, static_cast<Creature>(c));
          registry_.emplace<Mind>(entity, static_cast<Mind>(m));
          registry_.emplace<Place>(entity, static_cast<Place>(p));
          registry_.emplace<Motion>(entity, static_cast<Motion>(v));
          registry_.emplace<Needs>(entity, static_cast<Needs>(n));
          registry_.emplace<Health>(entity, static_cast<Health>(h));
        });
  }

  [[gnu::flatten]] void run_frame(std::int64_t frame) override {
    const auto all = creatures();
    auto& poisoned = registry_.storage<Poisoned>();
    auto& healths = registry_.storage<Health>();
    Ledger sums = ledger;
    all.each([](Creature& c, Mind&, Place&, Motion&, Needs& n, Health&) { rules::grow(c, n); });
    all.each([](Creature& c, Mind& m, Place&, Motion&, Needs& n, Health& h) { rules::decide(m, c, n, h); });
    all.each([](Creature& c, Mind& m, Place& p, Motion& v, Needs&, Health&) { rules::steer(v, m, p, c); });
    all.each([](Creature&, Mind&, Place& p, Motion& v, Needs&, Health&) { rules::walk(p, v); });
    all.each([&](Creature&, Mind& m, Place& p, Motion&, Needs& n, Health&) { rules::work(m, n, p, sums); });
    all.each([&](entt::entity entity, Creature& c, Mind& m, Place&, Motion&, Needs&, Health&) {
      rules::sting(c, m, sums, [&](const Poisoned& poison) { stung_.emplace_back(entity, poison); });
    });
    for (auto [entity, sick] : poisoned.each()) {
      if (rules::fester(sick, healths.get(entity), sums)) cured_.push_back(entity);
    }
    all.each([&](entt::entity entity, Creature&, Mind&, Place&, Motion&, Needs& n, Health& h) {
      rules::heal(h, n, frame + 1 + entt::to_entity(entity), sums, [&] { return poisoned.contains(entity); });
    });
    ledger = sums;
    for (const auto& [entity, poison] : stung_) registry_.emplace_or_replace<Poisoned>(entity, poison);
    for (const entt::entity entity : cured_) poisoned.erase(entity);
    stung_.clear();
    cured_.clear();
  }

  std::int64_t outcome() override {
    std::int64_t sum = 0;
    creatures().each([&](Creature& c, Mind&, Place& p, Motion&, Needs& n, Health& h) {
      sum += rules::checksum(c, p, n, h);
    });
    return sum;
  }

 private:
  entt::group<entt::owned_t<Creature, Mind, Place, Motion, Needs, Health>, entt::get_t<>, entt::exclude_t<>>
  creatures() {
    return registry_.group<Creature, Mind, Place, Motion, Needs, Health>();
  }

  entt::registry registry_;
  std::vector<std::pair<entt::entity, Poisoned>> stung_;
  std::vector<entt::entity> cured_;
};

}  // namespace

std::unique_ptr<HandWrittenArm> make_entt_arm(tidepool::Database& database) {
  return std::make_unique<EnttArm>(database);
}

}  // namespace bench

#else

std::unique_ptr<bench::HandWrittenArm> bench::make_entt_arm(tidepool::Database& /*database*/) {
  return nullptr;
}

#endif
