// Draws the world and the HUD. It only reads the database.
#pragma once

#include <SDL.h>

#include <memory>
#include <string>
#include <string_view>

#include "survivors.tide.h"

namespace survivors {

class Screen {
 public:
  static tidepool::Result<Screen> open();

  void draw(Database& db);
  /// What draw() has drawn, before present().
  tidepool::Status save_picture(const char* path);
  void present() { SDL_RenderPresent(renderer_.get()); }
  /// Shows a line for a few seconds.
  void announce(std::string text);

 private:
  void draw_ground(Vec2 corner);
  void draw_world(Database& db);
  void draw_hud(Database& db);
  void fill(SDL_Color colour, SDL_Rect area);
  void stamp(int sprite, Vec2 centre, int scale, SDL_Color colour);
  void write(std::string_view text, Vec2 at, SDL_Color colour);

  std::unique_ptr<SDL_Window, void (*)(SDL_Window*)> window_{nullptr, SDL_DestroyWindow};
  std::unique_ptr<SDL_Renderer, void (*)(SDL_Renderer*)> renderer_{nullptr, SDL_DestroyRenderer};
  /// The sprites, and then the letters, in white. The renderer frees it.
  SDL_Texture* atlas_ = nullptr;
  std::string notice_;
  Uint64 notice_ends_ = 0;
};

}  // namespace survivors
