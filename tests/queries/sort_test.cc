// The radix sort and the integer set of scratch buffers, beside the standard library.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "tidepool/detail/workspace.h"

namespace tidepool::detail {
namespace {

struct Entry {
  std::int8_t small;
  std::string_view text;
  std::uint64_t large;
  std::int32_t id;
};

TEST_CASE("rows sort as std::sort orders them, at every size that takes another method") {
  using Form = SortField::Form;
  std::mt19937_64 random(1);
  std::vector<std::string> texts;
  // Some share a start that is longer than the sorter will pack.
  for (int i = 0; i < 60; ++i)
    texts.push_back(std::string(i % 3 == 0 ? 120 : random() % 16, 'a') +
                    std::string(random() % 3, static_cast<char>(random() % 3 * 100)));
  Memory memory;
  RowList buffer(memory);
  for (const int count : {0, 1, 11, 12, 95, 96, 700, 5000}) {
    for (int trial = 0; trial < 8; ++trial) {
      const bool down = trial % 2 == 0;
      const std::uint64_t mask = trial % 4 < 2 ? ~std::uint64_t{0} : 3;
      std::vector<Entry> entries;
      buffer.reset(sizeof(Entry));
      for (int id = 0; id < count; ++id) {
        entries.push_back({static_cast<std::int8_t>(random() % 3 - 1), texts[random() % texts.size()],
                           random() & mask, trial < 4 ? id : id * 7919 % 5003 - 2000});
        store(buffer.append(), entries.back());
      }
      const std::array fields = {SortField{offsetof(Entry, small), 1, Form::signed_integer, !down},
                                 SortField{offsetof(Entry, text), 16, Form::text_view, down},
                                 SortField{offsetof(Entry, large), 8, Form::unsigned_integer, down},
                                 SortField{offsetof(Entry, id), 4, Form::signed_integer, down}};
      REQUIRE(buffer.sort(fields));
      const auto key = [](const Entry& entry) {
        return std::tuple(-entry.small, entry.text, entry.large, entry.id);
      };
      std::sort(entries.begin(), entries.end(),
                [&](const Entry& a, const Entry& b) { return down ? key(b) < key(a) : key(a) < key(b); });
      std::uint32_t rank = 0;
      CHECK(std::all_of(entries.begin(), entries.end(),
                        [&](const Entry& entry) { return load<Entry>(buffer[rank++]).id == entry.id; }));
    }
  }
}

TEST_CASE("a set holds small, large and negative integers") {
  std::mt19937_64 random(2);
  const auto any = [&] {
    return static_cast<std::int64_t>(random() % 2000 - 100) * (random() % 2 == 0 ? 1 : 5'000);
  };
  Memory memory;
  IntegerSet buffer(memory);
  buffer.reset();
  std::set<std::int64_t> model;
  for (int step = 0; step < 3000; ++step) {
    const std::int64_t asked = any();
    CHECK(buffer.has_member(asked) == model.contains(asked));
    REQUIRE(buffer.add_member(*model.insert(any()).first) != nullptr);
  }
}

}  // namespace
}  // namespace tidepool::detail
