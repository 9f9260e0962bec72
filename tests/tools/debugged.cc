// A game for the script `debugger` to stop in.
#include "forge.tide.h"

namespace {

void look() {}

}  // namespace

int main() {
  forge::Database db = *forge::Database::open({.force_scalar = true});
  const auto ore = db.spawn(forge::Ore{.heat = 41, .metal = forge::Metal::gold, .at = {1.5F, 2}},
                            forge::Label{"bell", {7, 8}, 1});
  const auto smith = db.table<forge::Smith>().insert({.id = 1, .name = "smith", .coins = 3});
  const auto twin = db.table<forge::Smith>().insert({.id = 1, .name = "twin"});
  const auto label = *db.table<forge::Label>().find(*ore);
  const tidepool::Status stepped = db.frame().step();
  const bool has_answers = db.hot(0) && db.pay(1, 2);
  look();
  return stepped && smith && !twin && has_answers && !label.text.empty() ? 0 : 1;
}
