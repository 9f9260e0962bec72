// The frame store and scheduler beside plain arrays and EnTT. A case's arms must agree on the answer before
// and after they are timed, and take turns so that a change in the machine's speed reaches them all.
//
//   bench-frames [WORD]     runs the cases with that word in their titles
#include <string>
#include <string_view>

#include "bench/frames/arms.h"
#include "bench/measure.h"

namespace bench::frames {
namespace {

constexpr int kTurns = 21;
// The quickest arm's turn takes about this long, unless the slowest's would then take too long.
constexpr double kTurnMicroseconds = 1000;
constexpr double kLongestTurnMicroseconds = 20'000;

struct Contender {
  const char* name;
  ArmPointer arm;
  std::vector<double> microseconds = {};
};

void check_answers(const std::string& title, std::vector<Contender>& all) {
  for (Contender& contender : all) {
    if (contender.arm->answer() == all[0].arm->answer()) continue;
    require({tidepool::Code::conflict, title + ": " + contender.name + " and " + all[0].name + " disagree"});
  }
}

int runs_in_turn(std::vector<Contender>& all) {
  std::vector<double> times;
  for (Contender& contender : all) {
    contender.arm->run();
    times.push_back(microseconds_of([&] { contender.arm->run(); }));
  }
  const auto [least, most] = std::minmax_element(times.begin(), times.end());
  return std::max(2,
                  static_cast<int>(std::min(kTurnMicroseconds / *least, kLongestTurnMicroseconds / *most)));
}

// Prints each arm's median time for a run, and its time over the first arm's. Returns the first's time.
template <class... Contenders>
double compare(const std::string& title, Contenders... contenders) {
  std::vector<Contender> all;
  ((contenders.arm != nullptr ? all.push_back(std::move(contenders)) : void()), ...);
  const int runs = runs_in_turn(all);
  check_answers(title, all);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (Contender& contender : all) {
      const auto repeat = [&] {
        for (int run = 0; run < runs; ++run) contender.arm->run();
      };
      // The first time round fills the caches.
      repeat();
      contender.microseconds.push_back(microseconds_of(repeat) / runs);
    }
  }
  check_answers(title, all);
  const double first = median(all[0].microseconds);
  std::printf("%-38s %s %.3f us", title.c_str(), all[0].name, first);
  for (std::size_t i = 1; i < all.size(); ++i) {
    const double time = median(all[i].microseconds);
    std::printf(", %s %.3f (%.2fx)", all[i].name, time,
                median_ratio(all[i].microseconds, all[0].microseconds));
  }
  std::printf("\n");
  std::fflush(stdout);
  return first;
}

// Those that do not match lack the last table or more. Churn gives each entity about four new shapes.
Move make_move(int tables, int entities, int percent, bool churn) {
  std::uint32_t dice = 2654435761U;
  const auto roll = [&](int sides) { return tidepool::rand_int(tidepool::draw(dice), sides); };
  const auto shape_for = [&](int entity) {
    return Shape{entity, roll(100) < percent ? tables : 1 + roll(tables - 1)};
  };
  Move move{tables};
  for (int entity = 0; entity < entities; ++entity) move.spawns.push_back(shape_for(entity));
  for (int i = 0; churn && i < 4 * entities; ++i) {
    const int entity = roll(entities);
    if (percent == 100) move.changes.push_back({entity, 1});
    move.changes.push_back(shape_for(entity));
  }
  return move;
}

// Made as prefabs are, each root with its whole tree: 1, 3, 9, 27 and then 60 nodes.
Tree make_tree() {
  constexpr int kNodes = 20'000;
  Tree tree;
  int twigs = 0;
  const auto grow = [&](const auto& self, int parent, int depth) -> void {
    const auto node = static_cast<int>(tree.parents.size());
    tree.parents.push_back(parent);
    const int children = depth < 3 ? 3 : depth == 4 ? 0 : twigs++ % 27 < 6 ? 3 : 2;
    for (int child = 0; child < children; ++child) self(self, node, depth + 1);
  };
  while (tree.parents.size() < kNodes) grow(grow, -1, 0);
  return tree;
}

std::vector<int> shuffled_rows() {
  std::uint32_t dice = 2654435761U;
  std::vector<int> order;
  for (int row = 0; row < kRows; ++row) {
    order.push_back(row);
    std::swap(order.back(), order[tidepool::rand_int(tidepool::draw(dice), row + 1)]);
  }
  return order;
}

class Suite {
 public:
  explicit Suite(std::string_view word) : word_(word) {}

  void run() {
    std::printf(
        "Median time of a run, and in brackets the median of each other arm's time over the first's in the "
        "same turn\n");
    if (wants("heavy system"))
      compare(title_, Contender{"two workers", tidepool_heavy(2)}, Contender{"one", tidepool_heavy(1)});
    for (const int rows : {2 * kRows / 5, kRows, 5 * kRows / 2}) {
      if (wants("fusion of four systems, " + std::to_string(rows)))
        compare(title_, Contender{"on", tidepool_fusion(rows, true)},
                Contender{"off", tidepool_fusion(rows, false)});
    }
    for (const bool churn : {false, true}) {
      for (const int entities : {kRows, 10 * kRows}) {
        for (const int tables : {2, 3}) moves(tables, entities, churn);
      }
    }
    structure();
    if (wants("hierarchy")) {
      const Tree tree = make_tree();
      compare(title_, Contender{"Tidepool", tidepool_tree(tree)},
              Contender{"flat arrays", arrays_tree(tree)});
    }
    if (wants("idle systems")) {
      const double frame = compare(title_, Contender{"Tidepool", tidepool_idle()});
      std::printf("%-38s %.1f ns for each of %d\n", "", frame * 1000 / kIdleSystems, kIdleSystems);
    }
  }

 private:
  bool wants(std::string title) {
    title_ = std::move(title);
    return title_.find(word_) != std::string::npos;
  }

  void moves(int tables, int entities, bool churn) {
    for (const int percent : {100, 50, 10, 1}) {
      if (!wants((churn ? "churn " : "move ") + std::to_string(entities) + ", " + std::to_string(tables) +
                 " tables, " + std::to_string(percent) + "%")) {
        continue;
      }
      const Move move = make_move(tables, entities, percent, churn);
      compare(title_, Contender{"Tidepool", tidepool_move(move)},
              Contender{"arrays", churn ? nullptr : arrays_move(move)},
              Contender{"EnTT view", entt_move(move, Form::view)},
              Contender{"EnTT group", entt_move(move, Form::group)});
    }
  }

  void structure() {
    if (wants("create and destroy")) {
      compare(title_, Contender{"Tidepool in bulk", tidepool_create(Form::ranges)},
              Contender{"one by one", tidepool_create(Form::one_by_one)},
              Contender{"EnTT by ranges", entt_create(Form::ranges)},
              Contender{"EnTT one by one", entt_create(Form::one_by_one)});
    }
    if (wants("attach and detach")) {
      compare(title_, Contender{"Tidepool in bulk", tidepool_attach(Form::ranges)},
              Contender{"one by one", tidepool_attach(Form::one_by_one)},
              Contender{"EnTT by ranges", entt_attach(Form::ranges)},
              Contender{"EnTT one by one", entt_attach(Form::one_by_one)});
    }
    if (wants("reads by handle")) {
      const std::vector<int> order = shuffled_rows();
      compare(title_, Contender{"Tidepool", tidepool_reads(order)},
              Contender{"EnTT", entt_reads(order, Form::checked)},
              Contender{"EnTT with no test for a stale entity", entt_reads(order, Form::unchecked)});
    }
  }

  std::string_view word_;
  std::string title_;
};

}  // namespace
}  // namespace bench::frames

int main(int count, char** arguments) { bench::frames::Suite(count > 1 ? arguments[1] : "").run(); }
