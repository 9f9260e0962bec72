// Every picture is eight pixels square, and is made from the bits below, so the game has no files to load.
#include "screen.h"

#include <array>
#include <cctype>
#include <cmath>

namespace survivors {
namespace {

using tidepool::Status;

constexpr int kWidth = 1280;
constexpr int kHeight = 720;
constexpr int kSide = 8;

// A byte for each row, from the top. The first six are in the order of Kind and Loot.
constexpr std::array<std::uint64_t, 8> kSprites = {
    0x003C7EDBFFFF7E00,  // slime
    0x0099FFDBFFA50000,  // bat
    0x81FF99FF5AFFC3C3,  // brute
    0x00183C7E3C180000,  // gem
    0x003C666E663C0000,  // coin
    0x99BDFFFF7E18187E,  // relic
    0x183CFF243C7EBD24,  // hero
    0x0000183C3C180000,  // bolt
};
constexpr int kFirstLoot = 3;
constexpr int kHero = 6;
constexpr int kBolt = 7;
constexpr std::array<SDL_Color, 8> kColours = {{{96, 186, 110, 255},
                                                {168, 120, 220, 255},
                                                {226, 92, 80, 255},
                                                {90, 200, 250, 255},
                                                {250, 204, 70, 255},
                                                {255, 140, 210, 255},
                                                {255, 255, 255, 255},
                                                {255, 236, 160, 255}}};
constexpr std::array<std::string_view, 6> kNames = {"slimes", "bats", "brutes", "gems", "coins", "relics"};
constexpr SDL_Color kWhite = kColours[kHero];
constexpr SDL_Color kPanel = {8, 10, 18, 225};

// Three pixels by five: an octal digit for each row.
constexpr std::string_view kLetters = "0123456789abcdefghijklmnopqrstuvwxyz.,";
constexpr std::array<std::uint16_t, kLetters.size()> kGlyphs = {
    075557, 026227, 071747, 071317, 055711, 074717, 074757, 071122, 075757, 075717, 025755, 065656, 034443,
    065556, 074647, 074644, 034553, 055755, 072227, 011152, 055655, 044447, 057755, 065555, 025552, 065644,
    025573, 065655, 034216, 072222, 055557, 055552, 055775, 055255, 055222, 071247, 000002, 000024};

Status sdl_failure() { return {tidepool::Code::io, std::string("SDL: ") + SDL_GetError()}; }

SDL_Texture* make_atlas(SDL_Renderer* renderer) {
  constexpr std::size_t kPictures = kSprites.size() + kGlyphs.size();
  std::array<Uint32, kPictures * kSide * kSide> pixels{};
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const std::size_t picture = i / kSide / kSide;
    const std::size_t row = i / kSide % kSide;
    const std::size_t column = i % kSide;
    const bool is_set = picture < kSprites.size()
                            ? (kSprites[picture] >> (63 - row * kSide - column) & 1) != 0
                            : row < 5 && column < 3 &&
                                  (kGlyphs[picture - kSprites.size()] >> (14 - row * 3 - column) & 1) != 0;
    pixels[i] = is_set ? 0xFFFFFFFF : 0;
  }
  SDL_Texture* atlas =
      SDL_CreateTexture(renderer, SDL_PIXELFORMAT_RGBA32, SDL_TEXTUREACCESS_STATIC, kSide, kPictures * kSide);
  if (atlas == nullptr) return nullptr;
  SDL_UpdateTexture(atlas, nullptr, pixels.data(), kSide * sizeof(Uint32));
  SDL_SetTextureBlendMode(atlas, SDL_BLENDMODE_BLEND);
  return atlas;
}

}  // namespace

tidepool::Result<Screen> Screen::open() {
  if (SDL_Init(SDL_INIT_VIDEO) != 0) return sdl_failure();
  Screen screen;
  screen.window_.reset(
      SDL_CreateWindow("Survivors", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, kWidth, kHeight, 0));
  if (screen.window_ == nullptr) return sdl_failure();
  screen.renderer_.reset(SDL_CreateRenderer(screen.window_.get(), -1, SDL_RENDERER_PRESENTVSYNC));
  if (screen.renderer_ == nullptr) return sdl_failure();
  SDL_SetRenderDrawBlendMode(screen.renderer_.get(), SDL_BLENDMODE_BLEND);
  screen.atlas_ = make_atlas(screen.renderer_.get());
  if (screen.atlas_ == nullptr) return sdl_failure();
  return screen;
}

void Screen::announce(std::string text) {
  notice_ = std::move(text);
  notice_ends_ = SDL_GetTicks64() + 3000;
}

void Screen::fill(SDL_Color colour, SDL_Rect area) {
  SDL_SetRenderDrawColor(renderer_.get(), colour.r, colour.g, colour.b, colour.a);
  SDL_RenderFillRect(renderer_.get(), &area);
}

void Screen::stamp(int sprite, Vec2 centre, int scale, SDL_Color colour) {
  const int side = kSide * scale;
  const SDL_Rect from = {0, sprite * kSide, kSide, kSide};
  const SDL_Rect to = {static_cast<int>(centre.x) - side / 2, static_cast<int>(centre.y) - side / 2, side,
                       side};
  SDL_SetTextureColorMod(atlas_, colour.r, colour.g, colour.b);
  SDL_RenderCopy(renderer_.get(), atlas_, &from, &to);
}

void Screen::write(std::string_view text, Vec2 at, SDL_Color colour) {
  for (const char letter : text) {
    const std::size_t glyph =
        kLetters.find(static_cast<char>(std::tolower(static_cast<unsigned char>(letter))));
    if (glyph != std::string_view::npos)
      stamp(static_cast<int>(kSprites.size() + glyph), at + Vec2{12, 4}, 3, colour);
    at.x += 12;
  }
}

void Screen::draw_ground(Vec2 corner) {
  constexpr int kTile = 80;
  fill({20, 25, 38, 255}, {0, 0, kWidth, kHeight});
  const auto start = [](float edge) { return -(static_cast<int>(std::floor(edge)) % kTile) - kTile; };
  for (int x = start(corner.x); x < kWidth; x += kTile) fill({29, 36, 53, 255}, {x, 0, 2, kHeight});
  for (int y = start(corner.y); y < kHeight; y += kTile) fill({29, 36, 53, 255}, {0, y, kWidth, 2});
}

void Screen::draw_world(Database& db) {
  const Hero& hero = db.singleton<Hero>();
  const Vec2 corner = hero.at - Vec2{kWidth / 2.0F, kHeight / 2.0F};
  draw_ground(corner);
  db.each<const Pickup>([&](auto pickup) {
    const int sprite = kFirstLoot + static_cast<int>(pickup.loot);
    stamp(sprite, pickup.at - corner, 2, kColours[sprite]);
  });
  db.each<const Enemy, const Breed>([&](auto enemy, auto breed) {
    const auto sprite = static_cast<int>(breed.kind);
    stamp(sprite, enemy.at - corner, breed.kind == Kind::Brute ? 3 : 2,
          enemy.glow > 0 ? kWhite : kColours[sprite]);
  });
  db.each<const Bolt>([&](auto bolt) { stamp(kBolt, bolt.at - corner, 2, kColours[kBolt]); });
  stamp(kHero, hero.at - corner, 4, kWhite);
  fill(kPanel, {kWidth / 2 - 25, kHeight / 2 + 22, 50, 5});
  fill(kColours[2],
       {kWidth / 2 - 25, kHeight / 2 + 22, static_cast<int>(std::max(hero.health, 0.0F) / 2), 5});
}

void Screen::draw_hud(Database& db) {
  const auto line = [&](int sprite, std::int64_t count, const std::string& more) {
    const Vec2 at = {28, 56 + 28.0F * static_cast<float>(sprite)};
    stamp(sprite, at, 2, kColours[sprite]);
    write(std::to_string(count) + " " + std::string(kNames[sprite]) + more, at + Vec2{18, 0},
          kColours[sprite]);
  };
  fill(kPanel, {10, 10, 350, 204});
  write(std::to_string(db.singleton<Hero>().kills) + " kills", {20, 28}, kWhite);
  db.table<Horde>().each([&](const auto& row) { line(static_cast<int>(row.kind), row.alive, ""); });
  db.table<Bag>().each([&](const auto& row) {
    line(kFirstLoot + static_cast<int>(row.loot), row.items,
         ", worth " + std::to_string(row.worth.value_or(0)));
  });
  fill(kPanel, {0, kHeight - 32, kWidth, 32});
  write(SDL_GetTicks64() < notice_ends_ ? notice_ : "arrows move, f5 saves, f9 loads", {20, kHeight - 16},
        kWhite);
}

void Screen::draw(Database& db) {
  draw_world(db);
  draw_hud(db);
}

Status Screen::save_picture(const char* path) {
  const std::unique_ptr<SDL_Surface, void (*)(SDL_Surface*)> picture(
      SDL_CreateRGBSurfaceWithFormat(0, kWidth, kHeight, 24, SDL_PIXELFORMAT_RGB24), SDL_FreeSurface);
  const bool saved = picture != nullptr &&
                     SDL_RenderReadPixels(renderer_.get(), nullptr, SDL_PIXELFORMAT_RGB24, picture->pixels,
                                          picture->pitch) == 0 &&
                     SDL_SaveBMP(picture.get(), path) == 0;
  return saved ? Status() : sdl_failure();
}

}  // namespace survivors
