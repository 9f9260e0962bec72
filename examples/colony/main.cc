// Plays the colony for a while from its last autosave, and tells its story so far.
//
//   colony CONTENT SAVE
#include <iostream>

#include "royalty.tide.h"

namespace {

constexpr int kTicks = 450;
constexpr int kTicksBetweenSaves = 50;

tidepool::Status play(const char* content, const char* save) {
  auto db = royalty::Database::open({.path = save, .content = content});
  if (!db) return db.status();
  if (const tidepool::Status loaded = db->load_world("autosave"); loaded.code() != tidepool::Code::not_found)
    TIDEPOOL_TRY(loaded);
  for (int tick = 1; tick <= kTicks; ++tick) {
    TIDEPOOL_TRY(db->frame().step());
    if (tick % kTicksBetweenSaves == 0) TIDEPOOL_TRY(db->save_world("autosave"));
  }
  TIDEPOOL_TRY(db->history([](const auto& line) { std::cout << line.tick << ": " << line.entry << '\n'; }));
  TIDEPOOL_TRY(db->stock([](const auto& pile) {
    std::cout << "In stock: " << pile.count << ' ' << pile.name.value_or("") << '\n';
  }));
  return db->flush();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) {
    std::cerr << "usage: colony CONTENT SAVE\n";
    return 2;
  }
  const tidepool::Status status = play(arguments[1], arguments[2]);
  if (!status) std::cerr << status.message() << '\n';
  return status ? 0 : 1;
}
