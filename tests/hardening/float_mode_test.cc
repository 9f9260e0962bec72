// Results do not depend on the host's floating-point mode, which is as it was after each call.
#include <bit>
#include <cfenv>
#include <thread>

#include "tests/hardening/host.h"
#include "tidepool/csv.h"
#include "tidepool/prepare.h"

namespace tidepool::testing {
namespace {

using host::Motion;
using Mode = void (*)();

void flush_denormals() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
  asm volatile("msr fpcr, %0" : : "r"(std::uint64_t{1} << 24));
#endif
}

void trap() {
#if defined(__GLIBC__)
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
#endif
}

constexpr std::array<Mode, 4> kModes = {flush_denormals, [] { std::fesetround(FE_DOWNWARD); },
                                        [] { std::fesetround(FE_UPWARD); }, trap};

std::uint64_t current_mode() {
  std::uint64_t mode = 0;
#if defined(__x86_64__)
  mode = __builtin_ia32_stmxcsr() & 0xFFC0;
#elif defined(__aarch64__)
  asm volatile("mrs %0, fpcr" : "=r"(mode));
#endif
  return mode << 32 | static_cast<std::uint32_t>(std::fegetround());
}

// The bits of everything that a short game computes, on a thread that starts in this mode.
std::vector<std::uint64_t> play(Mode mode, bool is_interpreted, Options options) {
  constexpr float kDenormal = 1e-39F;
  std::vector<std::uint64_t> results;
  const auto note = [&](float value) { results.push_back(std::bit_cast<std::uint32_t>(value)); };
  std::thread([&] {
    mode();
    const std::uint64_t own_mode = current_mode();
    const auto use = [&](Database& db) {
      // It leaves its mode behind, as a physics engine might.
      CHECK(db.frame().add_system({.name = "engine", .before = {"slow"}}, [mode] { mode(); }));
      CHECK(db.spawn_many(600, [](std::size_t i) { return i % 2 == 0 ? Motion{kDenormal} : Motion{1}; }));
      CHECK(load_csv_bytes(db, "Motion", "v\n1e-40\n0.1\n0.7\n", "rows"));
      CHECK(load_csv_bytes(db, "Purse", "gold,ratio\n0,1e-38\n0,1\n", "rows"));
      results.push_back(db.digest());
      CHECK(db.frame().pump(0.1));
      CHECK(db.frame().frame_start(0.07));
      CHECK(db.frame().update());
      CHECK(db.frame().frame_end());
      note(db.frame().time().dt);
      db.table<Motion>().parallel_each([](auto motion) { motion.v /= 3; });
      for (const char* text : {"from Motion m | set { m.v = m.v / 7 + 1e-38 as float / 7 }", "shrink()"})
        CHECK(prepare(db, text, {.allow_writes = true})->run());
      PreparedStatement query =
          *prepare(db, "from Purse p | select p.ratio / 3 + @more", {.parameters = "more: float"});
      CHECK(query.bind("more", 1e-40));
      for (const ResultRow& row : *query.run()) note(*row.get<float>(0));
      results.push_back(db.digest());
    };
    if (is_interpreted) {
      Database db = *compiler::open_interpreted(compile_file("tests/hardening/host.tide"), options);
      use(db);
    } else {
      host::Database db = *host::Database::open(options);
      use(db);
      CHECK(db.shrink());
      db.table<const host::Purse>().each([&](auto purse) { note(purse.ratio); });
      for (const host::speeds::Row& row : *db.speeds()) note(row.third);
      note(host::third_of(1));
      note(host::third_of(kDenormal));
    }
    CHECK(current_mode() == own_mode);
  }).join();
  return results;
}

TEST_CASE("a host that flushes denormals, rounds another way or traps gets the same results") {
  for (const bool is_interpreted : {false, true}) {
    const std::vector<std::uint64_t> expected = play([] {}, is_interpreted, {});
    for (const Mode mode : kModes) {
      const auto on_threads_in_that_mode = [mode](std::uint32_t count, Job job) {
        for (std::uint32_t i = 0; i < count; ++i) {
          std::thread([&] {
            mode();
            const std::uint64_t own_mode = current_mode();
            job(i);
            CHECK(current_mode() == own_mode);
          }).join();
        }
      };
      CHECK(play(mode, is_interpreted, {}) == expected);
      CHECK(play(mode, is_interpreted, {.workers = 3, .min_rows_per_worker = 64, .adapt_workers = false}) ==
            expected);
      CHECK(play(mode, is_interpreted,
                 {.workers = 3,
                  .min_rows_per_worker = 64,
                  .adapt_workers = false,
                  .executor = on_threads_in_that_mode}) == expected);
    }
  }
}

}  // namespace
}  // namespace tidepool::testing
