// Survivors, in an SDL2 window. Arrows or WASD move, F5 and F9 are quick save and load, and Escape leaves.
//
//   survivors [SAVE]                      plays, and keeps the bag in SAVE (survivors.db)
//   survivors SAVE FRAMES [PICTURE.bmp]   plays by itself for so many frames, then quick saves
//
// With SURVIVORS_SCHEMA set to the path of survivors.tide, it takes each edit of that file as it is saved.
#include <SDL.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "screen.h"
#include "tidepool/reload.h"

namespace survivors {
namespace {

using tidepool::Status;

constexpr const char* kQuickSave = "quick";

// The frame only waits for a copy. The world is written behind it, in one commit with the note of the bag.
Status quick_save(Database& db) {
  return db.transaction([&]() -> Status {
    TIDEPOOL_TRY(db.note_quick_save());
    return db.save_world(kQuickSave);
  });
}

// Makes a saved world of a quick save that is an encoded snapshot.
Status upgrade_quick_save(Database& db) {
  const auto old = db.table<QuickSave>().find(1);
  if (!old || !old->state) return {};
  TIDEPOOL_TRY_VALUE(snapshot, db.decode(*old->state));
  TIDEPOOL_TRY(db.restore(snapshot));
  return db.transaction([&]() -> Status {
    TIDEPOOL_TRY(db.clear_old_state());
    return db.save_world(kQuickSave);
  });
}

Status quick_load(Database& db) {
  return db.transaction([&]() -> Status {
    TIDEPOOL_TRY(db.drop_later_items());
    return db.load_world(kQuickSave);
  });
}

Vec2 held_way() {
  const Uint8* keys = SDL_GetKeyboardState(nullptr);
  const auto held = [&](SDL_Scancode one, SDL_Scancode other) {
    return keys[one] != 0 || keys[other] != 0 ? 1.0F : 0.0F;
  };
  return unit({held(SDL_SCANCODE_D, SDL_SCANCODE_RIGHT) - held(SDL_SCANCODE_A, SDL_SCANCODE_LEFT),
               held(SDL_SCANCODE_S, SDL_SCANCODE_DOWN) - held(SDL_SCANCODE_W, SDL_SCANCODE_UP)});
}

// Returns false when the player leaves. A quick save or load that fails does not end the game.
bool take_keys(Database& db, Screen& screen) {
  for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
    const SDL_Keycode key = event.type == SDL_KEYDOWN ? event.key.keysym.sym : SDLK_UNKNOWN;
    if (event.type == SDL_QUIT || key == SDLK_ESCAPE) return false;
    if (key != SDLK_F5 && key != SDLK_F9) continue;
    const Status done = key == SDLK_F5 ? quick_save(db) : quick_load(db);
    screen.announce(!done ? done.message() : key == SDLK_F5 ? "saved" : "loaded");
  }
  db.singleton<Keys>().way = held_way();
  return true;
}

Status play(Database& db, Screen& screen) {
  for (auto last = std::chrono::steady_clock::now(); take_keys(db, screen);) {
    const auto now = std::chrono::steady_clock::now();
    TIDEPOOL_TRY(db.frame().pump(std::chrono::duration<double>(now - std::exchange(last, now)).count()));
    if (db.singleton<Hero>().health <= 0) {
      screen.announce("you fell, and kept your bag");
      TIDEPOOL_TRY(db.reset_frame_state());
    }
    screen.draw(db);
    screen.present();
  }
  return db.flush();
}

// It goes on from the quick save, if there is one.
Status play_alone(Database& db, Screen& screen, long frames, const char* picture) {
  TIDEPOOL_TRY_VALUE(worlds, db.worlds());
  if (!worlds.empty()) TIDEPOOL_TRY(quick_load(db));
  for (long frame = 0; frame < frames; ++frame) {
    db.singleton<Keys>().way = heading(static_cast<float>(db.frame().time().frame) / 40) * 0.4F;
    TIDEPOOL_TRY(db.frame().step());
  }
  TIDEPOOL_TRY(quick_save(db));
  TIDEPOOL_TRY(db.flush());
  screen.draw(db);
  if (picture != nullptr) TIDEPOOL_TRY(screen.save_picture(picture));
  screen.present();
  std::printf("%zu enemies, %lld kills, %zu items, digest %016llx\n", db.table<Enemy>().size(),
              static_cast<long long>(db.singleton<Hero>().kills), db.table<Item>().size(),
              static_cast<unsigned long long>(db.digest()));
  return {};
}

Status run(int count, char** arguments) {
  char* end = nullptr;
  const long frames = count > 2 ? std::strtol(arguments[2], &end, 10) : 0;
  if (count > 4 || (count > 1 && arguments[1][0] == '-') || (count > 2 && (frames <= 0 || *end != '\0')))
    return {tidepool::Code::invalid_argument, "usage: survivors [SAVE [FRAMES [PICTURE.bmp]]]"};
  TIDEPOOL_TRY_VALUE(screen, Screen::open());
  // Each pickup is a commit, and none may hold up a frame.
  TIDEPOOL_TRY_VALUE(db, Database::open({.path = count > 1 ? arguments[1] : "survivors.db",
                                         .durability = tidepool::Durability::background}));
  TIDEPOOL_TRY(upgrade_quick_save(db));
  std::optional<tidepool::Reloader> reloader;
  if (const char* schema = std::getenv("SURVIVORS_SCHEMA")) {
    TIDEPOOL_TRY_VALUE(started, tidepool::Reloader::start(db, schema));
    reloader = started;
  }
  return frames != 0 ? play_alone(db, screen, frames, count > 3 ? arguments[3] : nullptr) : play(db, screen);
}

}  // namespace
}  // namespace survivors

int main(int count, char** arguments) {
  const tidepool::Status status = survivors::run(count, arguments);
  if (!status) std::fprintf(stderr, "error: %s\n", status.message().c_str());
  SDL_Quit();
  return status ? 0 : 1;
}
