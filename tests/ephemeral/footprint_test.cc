// What small and huge worlds cost in memory. It has a process to itself, as it reads the resident size.
#include <fstream>

#include "tests/ephemeral/catalogs.h"

namespace tidepool::test {
namespace {

constexpr double kMegabyte = 1e6;

// Sanitizers add memory of their own.
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
constexpr bool kCanMeasure = true;
#else
constexpr bool kCanMeasure = false;
#endif

double resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmRSS:") continue;
  double kibibytes = 0;
  REQUIRE(static_cast<bool>(status >> kibibytes));
  return kibibytes * 1024;
}

std::vector<ColumnInfo> four_columns() { return {column("a"), column("b"), column("c"), column("d")}; }
constexpr std::array<std::int32_t, 4> kRecord = {1, 2, 3, 4};

TEST_CASE("500 tables of ten rows stay under 32 MB resident" * doctest::skip(!kCanMeasure)) {
  Catalog catalog;
  for (DomainIndex i = 0; i < 500; ++i) add_table(catalog, "T" + std::to_string(i), i, four_columns());
  const auto world = open_world(std::move(catalog));
  for (int row = 0; row < 5000; ++row)
    REQUIRE_OK(world->ephemeral().insert(world->table(row % 500), bytes_of(kRecord)));

  const double resident = resident_bytes();
  MESSAGE("the whole process: ", resident / kMegabyte, " MB");
  CHECK(resident < 32 * kMegabyte);
}

TEST_CASE("ten million entities cost at most 1.25 times their columns plus 8 bytes each" *
          doctest::skip(!kCanMeasure)) {
  constexpr int kEntities = 10'000'000;
  constexpr double kColumnBytes = sizeof(kRecord) + sizeof(std::int32_t);
  Catalog catalog;
  add_table(catalog, "Body", 0, four_columns());
  add_table(catalog, "Unit", 0, {column("health")});
  const auto world = open_world(std::move(catalog));
  const std::array<detail::NewRow, 2> rows = {
      {{&world->table(0), bytes_of(kRecord)}, {&world->table(1), bytes_of(kRecord)}}};
  for (int i = 0; i < kEntities; ++i) static_cast<void>(*world->ephemeral().spawn(rows));

  const double allocated = static_cast<double>(world->memory().peak_bytes()) / kEntities;
  const double resident = resident_bytes() / kEntities;
  MESSAGE("for ", kColumnBytes, " bytes of columns: ", allocated, " allocated, ", resident,
          " resident in the whole process");
  CHECK(std::max(allocated, resident) <= 1.25 * kColumnBytes + 8);
}

}  // namespace
}  // namespace tidepool::test
