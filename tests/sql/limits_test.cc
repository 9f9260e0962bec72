// Inputs built to be deep, wide or explosive each get a diagnostic that names the limit.
#include <doctest/doctest.h>

#include "sql/front_end.h"
#include "tidepool/detail/concat.h"

namespace tidepool::sql {
namespace {

using detail::concat;

// `piece` repeated, with `#` standing for the count so far, from 1, and `%` for one less.
std::string repeat(std::string_view piece, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) {
    for (const char c : piece)
      text += c == '#' ? std::to_string(i) : c == '%' ? std::to_string(i - 1) : std::string(1, c);
  }
  return text;
}

// The first message, or "" if it compiles.
std::string refusal_of(std::string text) {
  Diagnostics diagnostics;
  const auto read = [](const std::string& path) -> Result<std::string> {
    return concat("import \"", path, "x\"");
  };
  if (compile_schema("big.tide", std::move(text), read, diagnostics)) return "";
  return diagnostics.items().at(0).message;
}

void check_limit(std::string text, const Limit& limit) {
  INFO(text.substr(0, 80));
  CHECK(refusal_of(std::move(text)) == concat("this is past the limit of ", limit.most, ' ', limit.what));
}

constexpr int kDeep = 20000;
const std::string kTable = "ephemeral table T { id: int @id; x: int }\n";

TEST_CASE("nesting is limited, in every form") {
  for (const char* opener : {"(", "-(", "!", "[", "abs(", "1 + ", "1 ?? ", "true ? 1 : ", "1 in (",
                             "V { x = ", "a[", "(select ", "exists(from T | filter ", "1 as string("}) {
    check_limit("const c = " + repeat(opener, kDeep) + "1", kNesting);
  }
  for (const char* suffix : {".x", " as int", "[0]", " between 1 and 2"})
    check_limit("const c = a" + repeat(suffix, kDeep), kNesting);
  check_limit("const c = " + repeat("(", 150) + "1" + repeat(repeat(" + 1", 150) + ")", 150), kNesting);
  check_limit("const c = " + repeat("(select ", 50) + "1" + repeat(repeat(" + 1", 150) + ")", 50), kNesting);
  check_limit("struct S { x: int" + repeat("[1]", kDeep) + " }", kNesting);
  check_limit("query q { " + repeat("from (", kDeep), kNesting);
  check_limit("query q { " + repeat("group a (", kDeep), kNesting);
  check_limit("system s(phase: update) { " + repeat("match { _ => { ", kDeep), kNesting);
  check_limit("struct S0 { x: int }\n" + repeat("struct S# { x: S% }\n", 300), kNesting);
  check_limit("import \"x\"", kNesting);
}

TEST_CASE("nesting within the limit is accepted") {
  CHECK(refusal_of("const c = " + repeat("(1 + ", 190) + "1" + repeat(")", 190)) == "");
  CHECK(refusal_of("const c = 1" + repeat(" + 1", 200)) == "");
  CHECK(refusal_of(kTable + "query q { " + repeat("from (", 150) + "from T" + repeat(") a", 150) + " }") ==
        "");
}

TEST_CASE("definitions cannot chain or multiply without end") {
  check_limit(repeat("const c% = c#\n", 3000) + "const c3000 = 1", kInlinedNesting);
  check_limit(repeat("struct S% { x: S# }\n", 3000) + "struct S3000 { x: int }", kInlinedNesting);
  check_limit("fn f0(x: int) = x\n" + repeat("fn f#(x: int) = f%(x) + 1\n", 500), kInlinedNesting);
  check_limit("fn f0(x: int) = x\n" + repeat("fn f#(x: int) = f%(x) + f%(x)\n", 64), kExpansion);
  check_limit("const c0 = 0.5\n" + repeat("const c# = c% + c%\n", 64), kExpansion);
  check_limit("const c0 = \"" + std::string(1 << 20, 'a') + "\"\n" + repeat("const c# = c% + c%\n", 64),
              kExpansion);
  check_limit("struct S0 { x: int }\n" + repeat("struct S# { a: S%; b: S% }\n", 64), kLeaves);
  CHECK(refusal_of("const c0 = 1\n" + repeat("const c# = c% + c%\n", 64)) == "");
  CHECK(refusal_of("fn twice(x: int) = x + x\nfn f(x: int) = " + repeat("twice(", 64) + "x" +
                   repeat(")", 64)) == "");
}

TEST_CASE("sizes are limited") {
  check_limit(std::string(kSourceBytes.most + 1, ' '), kSourceBytes);
  check_limit("const " + std::string(256, 'a') + " = 1", kNameBytes);
  check_limit(repeat("event table T# {}\n", 4097), kTables);
  check_limit("event table T { " + repeat("c#: int; ", 1025) + "}", kColumns);
  check_limit("query q { select { " + repeat("c# = 1, ", 1025) + "} }", kColumns);
  check_limit("enum E { " + repeat("M#, ", 4097) + "}", kEnumMembers);
  check_limit("fn f(" + repeat("p#: int, ", 65) + ") = 1", kParameters);
  check_limit(kTable + "query q { from T a " + repeat("| join T a# ", 64) + "}", kJoinSources);
  check_limit(kTable + "system s(phase: update) { from T a " + repeat("| lookup T a# on id (1) ", 64) + "}",
              kJoinSources);
  check_limit(kTable + "query q { from T " + repeat("| filter true ", 1100) + "}", kSteps);
  check_limit(kTable + "system s(phase: update) { from T " + repeat("| let v# = 1 ", 1100) + "}", kSteps);
  check_limit("table T { id: int @id\n" + repeat("@@index(fields: [id], filter: id > #)\n", 1025) + "}",
              kIndexes);
  check_limit("struct S { x: string(65535)[4096] }", kValueBytes);
  check_limit("table T { id: int @id; " + repeat("c#: string(65535)[1000]; ", 100) + "}",
              kPersistentRowBytes);
  CHECK(refusal_of(kTable + "query q { from T a " + repeat("| join T a# ", 63) + "}") == "");
  CHECK(refusal_of(repeat("event table T# {}\n", 4096)) == "");
}

}  // namespace
}  // namespace tidepool::sql
