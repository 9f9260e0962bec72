// The spelling of names and constants in generated code, and the catalog that generated code rebuilds.
#include <cstring>
#include <limits>

#include "src/compiler/emit/code_writer.h"
#include "src/compiler/emit/names.h"
#include "tests/ephemeral/game.h"

namespace tidepool::test {
namespace {

using emit::NameScope;

template <class Value>
std::string spelled(TypeKind kind, Value value) {
  return emit::cpp_value({}, {.kind = kind}, reinterpret_cast<const std::uint8_t*>(&value));
}

TEST_CASE("taken names gain an underscore, and stay distinct") {
  CHECK(emit::cpp_name("health_") == "health_");
  CHECK(emit::cpp_name("class") == "class_");
  CHECK(emit::cpp_name("class_") == "class__");
  CHECK(emit::cpp_name("_") == "_");
  CHECK(emit::cpp_name("max") == "max");
  CHECK(emit::cpp_name("max", NameScope::global) == "max_");
  CHECK(emit::cpp_name("spawn", NameScope::global) == "spawn");
  CHECK(emit::cpp_name("spawn", NameScope::database) == "spawn_");
}

TEST_CASE("constants are spelled exactly") {
  CHECK(emit::string_literal(std::string_view("\"\\\n\0"
                                              "7\xFF?\?/",
                                              9)) == R"("\"\\\n\0007\377?\?/")");
  CHECK(spelled(TypeKind::float32, 3.0F) == "3.0F");
  CHECK(spelled(TypeKind::float64, 1e100) == "1e+100");
  CHECK(spelled(TypeKind::float32, std::numeric_limits<float>::infinity()) ==
        "std::bit_cast<float>(std::uint32_t{2139095040U})");
  CHECK(spelled(TypeKind::int64, INT64_MIN) == "(-9223372036854775807 - 1)");
}

TEST_CASE("a comment cannot swallow the code after it") {
  emit::CodeWriter out;
  out.open("if (", 1, ")");
  out.blank();
  out.comment("a\rb\\\n\nc");
  out.reopen("else");
  out.close();
  CHECK(out.text() == "if (1) {\n  // a b\\ .\n  //\n  // c\n} else {\n}\n");
}

TEST_CASE("generated code rebuilds the catalog") {
  const game::Database db = open_game();
  const Catalog& catalog = db.catalog();
  const TableInfo& sample = catalog.tables[*catalog.find_table("Sample")];
  CHECK(catalog.spell(sample.columns.back().type) == "handle(Sample)[2]");
  CHECK(catalog.spell(sample.columns[*sample.find_column("slot")].type) == "int?");
  CHECK(catalog.enums[0].members[1].value == 2);
  CHECK(has(catalog.source, R"(name: string(5) @default("a\"b"))"));

  game::Sample from_catalog;
  std::memcpy(&from_catalog, detail::default_record(catalog, sample).data(), sizeof(from_catalog));
  CHECK(from_catalog == game::Sample{});
}

}  // namespace
}  // namespace tidepool::test
