// The value types that rows are made of.
#include <memory>
#include <optional>
#include <set>

#include "tests/ephemeral/support.h"
#include "tidepool/tidepool.h"

namespace tidepool::test {
namespace {

static_assert(sizeof(Nullable<double>) == 16 && sizeof(Nullable<std::uint8_t>) == 2);
static_assert(sizeof(InlineString<5>) == 8 && alignof(InlineString<5>) == 2);
static_assert(std::is_trivially_copyable_v<Nullable<InlineString<3>>> &&
              std::is_trivially_copyable_v<Decimal>);

TEST_CASE("Nullable mixes with std::optional") {
  Nullable<int> slot;
  CHECK((slot == std::nullopt));
  CHECK(slot.value_or(4) == 4);
  slot = std::optional(3);
  CHECK(slot == 3);
  CHECK((slot == std::optional(3)));
  const std::optional<int> copy = slot;
  CHECK(copy == 3);
  slot = std::nullopt;
  CHECK(slot != 0);

  const std::optional<bool> flag = Nullable<bool>(false);
  CHECK(flag == false);
  CHECK((Nullable<InlineString<4>>("ab") == "ab"));
}

TEST_CASE("InlineString refuses text that does not fit") {
  InlineString<4> name = "four";
  CHECK_FAILS(overflow, "5 bytes does not fit in string(4)", name.assign("fiver"));
  CHECK(name.view() == "four");
  REQUIRE_OK(name.assign(name.view().substr(2)));
  CHECK((name == "ur"));
  CHECK((name < InlineString<8>("us")));
  CHECK(!InlineString<1>::from("ab"));
}

TEST_CASE("fixed point truncates and decimal rounds") {
  CHECK((Fixed32(1.5) * 3).to_double() == 4.5);
  CHECK((Fixed32(-2) / 3).raw() == -43690);
  CHECK((Fixed64(1 << 20) * Fixed64(0.25)) == 1 << 18);
  CHECK((Decimal(2) / 3).raw() == 6667);
  CHECK(Decimal(0.1) + Decimal(0.2) == Decimal(0.3));
  CHECK(Decimal(1) / 0 == 0);
  CHECK(Fixed32(1e9).raw() == INT32_MAX);
}

TEST_CASE("times add and subtract") {
  const DateTime start{1'000'000};
  CHECK((start + TimeSpan::from_seconds(1.5) * 2).microseconds == 4'000'000);
  CHECK((DateTime{} - start).seconds() == -1);
}

TEST_CASE("a Guid goes to text and back") {
  CHECK(Guid::parse("00112233-4455-6677-8899-AABBCCDDEEFF")->to_string() ==
        "00112233-4455-6677-8899-aabbccddeeff");
  for (const char* text :
       {"", "00112233-4455-6677-8899-aabbccddeefg", "0011223344-55-6677-8899-aabbccddeeff"}) {
    CHECK_FAILS(invalid_argument, "is not a guid", Guid::parse(text));
  }
}

TEST_CASE("a Result ends its value once, and is never a success without one") {
  const auto value = std::make_shared<int>(1);
  {
    Result<std::shared_ptr<int>> first = value;
    Result<std::shared_ptr<int>> second = first;
    CHECK(value.use_count() == 3);
    first = Status(Code::busy, "later");
    CHECK(value.use_count() == 2);
    CHECK(first.status().code() == Code::busy);
    first = std::move(second);
    CHECK((first.status().ok() && *first == value));
  }
  CHECK(value.use_count() == 1);
  static_assert(!std::is_copy_constructible_v<Result<std::unique_ptr<int>>>);
  Result<const int> constant = 1;
  constant = 2;
  CHECK(*constant == 2);
  CHECK(Result<int>(Status()).status().code() == Code::invalid_argument);
}

TEST_CASE("copies of a Callback share one function, and end it once") {
  const auto total = std::make_shared<int>(0);
  {
    Callback<void(int)> first = [total, calls = 0](int amount) mutable { *total = amount * ++calls; };
    const Callback<void(int)> second = first;
    first(10);
    first = {};
    second(10);
    CHECK(*total == 20);
    CHECK(total.use_count() == 2);
  }
  CHECK(total.use_count() == 1);
}

TEST_CASE("handles are ordered by id and then generation") {
  const std::set<Handle<void>> handles = {{2, 1}, {1, 9}, {1, 2}};
  CHECK((std::vector(handles.begin(), handles.end()) == std::vector<Handle<void>>{{1, 2}, {1, 9}, {2, 1}}));
}

}  // namespace
}  // namespace tidepool::test
