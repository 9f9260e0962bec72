// Random play with purchases. The model knows nothing of queues or events: only which purchases the present
// line of play has made. Each must end with a receipt and exactly one sword.
#include <map>
#include <numeric>
#include <random>

#include "tests/history/shop.h"

namespace tidepool::testing {
namespace {

bool is_declined(int serial) { return serial % 7 == 0; }

/// What the runs have met, to show that the dice reach each case.
using Tally = std::map<std::string, int>;

class Play {
 public:
  Play(bool is_interpreted, OnFault on_fault, unsigned seed, Tally& tally)
      : shop_(is_interpreted, {.on_fault = on_fault}),
        is_interpreted_(is_interpreted),
        on_fault_(on_fault),
        random_(seed),
        tally_(tally) {}

  void take_step() {
    const int choice = roll(100);
    if (choice < 24) return purchase();
    if (choice < 52) return run_frame();
    if (choice < 64) return take_snapshot();
    if (choice < 76) return restore();
    if (choice < 81) return load_quick_save();
    if (choice < 88) return commit();
    if (choice < 91) return expect_saved(shop_.frame().hold_calls(roll(3) != 0));
    shop_.is_locked() || roll(2) == 0 ? shop_.unlock() : shop_.lock();
  }

  void finish() {
    shop_.unlock();
    REQUIRE(shop_.frame().hold_calls(false));
    shop_.step(3);
    REQUIRE(shop_.swords() == made_);
    const std::int64_t total = std::accumulate(made_.begin(), made_.end(), std::int64_t{0});
    CHECK(shop_.db().singleton<shop::Heard>().now == total);
    CHECK(shop_.db().singleton<shop::Heard>().next == total);
    shop_.close();
    const Serials receipts = shop_.receipts();
    CHECK(std::ranges::includes(receipts, made_));
    for (const int serial : receipts) {
      CAPTURE(serial);
      REQUIRE((serial > 0 && !is_declined(serial)));
      REQUIRE(std::ranges::count(receipts, serial) <= 1 + repeats_allowed_[serial]);
    }
  }

 private:
  struct Moment {
    Snapshot snapshot;
    Serials made;
    /// Those of `made` that had no sword yet.
    Serials open;
    std::size_t receipts = 0;
    std::size_t waiting_calls = 0;
    std::uint64_t digest = 0;
  };

  int roll(int sides) { return static_cast<int>(random_() % sides); }
  std::size_t receipts() { return shop_.db().table<shop::Receipt>().size(); }

  void expect_saved(const Status& status) {
    if (status) return;
    REQUIRE_MESSAGE((status.code() == Code::busy && shop_.is_locked()), status.message());
    ++tally_["busy"];
  }

  void purchase() {
    const int serial = ++last_serial_;
    const int way = roll(6);
    if (way < 2) {
      shop_.order(serial);
    } else if (way < 4) {
      REQUIRE(shop_.db().spawn(shop::Voucher{serial}));
    } else if (way == 4) {
      const bool is_paid = shop_.pay(serial).ok();
      REQUIRE(is_paid == (!is_declined(serial) && !shop_.is_locked()));
      if (!is_paid) return;
    } else if (const Status called = shop_.run("pay_at_once(" + std::to_string(serial) + ")");
               called.name() != "Declined") {
      expect_saved(called);
      // On the interpreter it is a statement, which fails whole. In generated code the call waits.
      if (!called && is_interpreted_) return;
    }
    if (!is_declined(serial)) made_.push_back(serial);
  }

  void run_frame() {
    const int trouble = roll(3) == 0 ? 1 + roll(3) : 0;
    shop_.db().singleton<shop::Trouble>().at = trouble;
    const Status status = shop_.frame().pump(roll(3) / 60.0);
    shop_.db().singleton<shop::Trouble>().at = 0;
    if (trouble != 0 && on_fault_ == OnFault::abort_frame) {
      REQUIRE(status.code() == Code::division_by_zero);
    } else {
      expect_saved(status);
    }
    for (const char* name : {"fail_first", "fail_next", "fail_last"})
      REQUIRE(shop_.frame().set_enabled(name, true));
  }

  void commit() {
    expect_saved(roll(3) == 0 ? shop_.db().flush()
                              : shop_.frame().confirm(shop_.frame().time().frame - roll(4)));
  }

  void take_snapshot() {
    if (moments_.size() == 4) moments_.erase(moments_.begin() + roll(4));
    Serials open;
    std::ranges::set_difference(made_, shop_.swords(), std::back_inserter(open));
    moments_.push_back({*shop_.db().snapshot(), made_, open, receipts(), shop_.frame().waiting_calls(),
                        shop_.db().digest()});
  }

  const Moment* pick_moment() { return moments_.empty() ? nullptr : &moments_[random_() % moments_.size()]; }

  // Going back across calls is the one way to pay twice, and only for what was still open then.
  void go_back_across_calls(const Moment& moment) {
    for (const int serial : moment.open) ++repeats_allowed_[serial];
    made_ = moment.made;
  }

  void restore() {
    const Moment* moment = pick_moment();
    if (moment == nullptr) return;
    const std::uint64_t digest = shop_.db().digest();
    const bool has_paid_since = receipts() != moment->receipts;
    if (shop_.db().restore(moment->snapshot)) {
      made_ = moment->made;
      const bool lacks_calls = shop_.frame().waiting_calls() < moment->waiting_calls;
      if (!lacks_calls) REQUIRE(shop_.db().digest() == moment->digest);
      ++tally_[lacks_calls ? "restored behind a commit" : "restored"];
      return;
    }
    REQUIRE(has_paid_since);
    REQUIRE(shop_.db().digest() == digest);
    ++tally_["refused"];
    if (roll(6) != 0) return;
    REQUIRE(shop_.db().restore(moment->snapshot, {.keep_calls = true}));
    go_back_across_calls(*moment);
    ++tally_["kept"];
  }

  void load_quick_save() {
    const Moment* moment = pick_moment();
    if (moment == nullptr) return;
    const Result<std::vector<std::uint8_t>> bytes = shop_.db().encode(moment->snapshot);
    ++tally_[bytes ? "decoded" : "not encoded"];
    if (!bytes) {
      REQUIRE(moment->waiting_calls != 0);
      return;
    }
    REQUIRE(shop_.db().restore(*shop_.db().decode(*bytes)));
    if (moment->waiting_calls == 0) REQUIRE(shop_.db().digest() == moment->digest);
    receipts() != moment->receipts ? go_back_across_calls(*moment) : void(made_ = moment->made);
  }

  Shop shop_;
  bool is_interpreted_;
  OnFault on_fault_;
  std::mt19937 random_;
  Tally& tally_;
  int last_serial_ = 0;
  /// Ascending, and without those that are declined.
  Serials made_;
  std::map<int, int> repeats_allowed_;
  std::vector<Moment> moments_;
};

TEST_CASE("no purchase is lost or paid twice") {
  const unsigned seeds = std::getenv("TIDEPOOL_LONG") != nullptr ? 1000 : 24;
  Tally tally;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    for (const bool is_interpreted : {false, true}) {
      CAPTURE(seed);
      CAPTURE(is_interpreted);
      Play play(is_interpreted, seed % 2 == 0 ? OnFault::abort_frame : OnFault::disable_system, seed, tally);
      for (int step = 0; step < 150; ++step) play.take_step();
      play.finish();
    }
  }
  for (const std::string name :
       {"busy", "restored", "restored behind a commit", "refused", "kept", "decoded", "not encoded"})
    CHECK_MESSAGE(tally[name] >= 10, name);
}

}  // namespace
}  // namespace tidepool::testing
