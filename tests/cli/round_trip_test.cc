// Random tables of every type, written as CSV and loaded back. JSON output, which shares none of that code,
// is the judge.
#include <functional>
#include <random>
#include <vector>

#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

const char* const kTypes = R"(
enum Tier: sbyte { Low = -1, NULL = 0, Int, High }
struct Pair { n: short; word: string(12) }
struct Loose { a: int?; b: string(12)? }
ephemeral table Pawn { id: int @id; n: int }
)";

struct Column {
  std::string type;
  /// A literal.
  std::function<std::string()> value;
};

class Tables {
 public:
  explicit Tables(unsigned seed) : random_(seed) {}

  Column any_column(bool may_hold_handles) {
    Column column = fixed_size(may_hold_handles);
    if (pick(4) == 0)
      column = pick(3) == 0 ? one_of("binary", {"x\"\"", "x\"00ff\"", "x\"1e10\""}) : text("string");
    else if (pick(4) == 0)
      column = several(column, pick(2) == 0);
    return column.type.starts_with("handle") || pick(2) == 0 ? column : nullable(column);
  }
  std::size_t pick(std::size_t count) { return random_() % count; }

 private:
  Column one_of(std::string type, const std::vector<std::string>& values) {
    return {std::move(type), [this, values] { return values[pick(values.size())]; }};
  }
  Column text(std::string type) {
    return one_of(std::move(type),
                  {R"("")",      R"(" ")",    R"("=1+1")",    R"("'=1")",      R"("-x")",
                   R"("@a")",    R"("\t=1")", R"("#ff0000")", R"("# note")",   R"("NULL")",
                   R"("null")",  R"("int")",  R"("a,b;c|d")", R"("\"q\" \\")", R"("a\r\nb\r")",
                   R"(" pad ")", R"("灯é")",  R"("007")",     R"("1,234")",    R"("a\0b")",
                   "\"[x])\"",   R"("\x1A")", R"("#N/A")",    R"("---")",      R"("Total")"});
  }
  Column nullable(const Column& column) {
    return {column.type + "?", [this, column] { return pick(2) == 0 ? "null" : column.value(); }};
  }
  Column several(const Column& element, bool is_list) {
    return {element.type + (is_list ? "[]" : "[2]"), [this, element, is_list] {
              std::string items;
              for (std::size_t left = is_list ? pick(3) : 2; left > 0; --left)
                items += element.value() + ", ";
              return "[" + items + "]";
            }};
  }

  Column fixed_size(bool may_hold_handles) {
    const Column word = text("string(12)");
    const std::vector<Column> columns = {
        one_of("bool", {"true", "false"}),
        one_of("sbyte", {"-128", "0", "127"}),
        one_of("ushort", {"0", "65535"}),
        one_of("int", {"-2147483648", "1234", "0"}),
        one_of("long", {"-9223372036854775807", "123457000000"}),
        one_of("ulong", {"18446744073709551615", "0"}),
        one_of("float", {"1.234", "-0.0", "1e30", "0.1", "16777216", "sqrt(-1.0) as float"}),
        one_of("double", {"123.456", "1.23457e+111", "5e-324", "-1.0 / 0.0"}),
        one_of("fixed32", {"-1.125", "0.00002", "32767"}),
        one_of("fixed64", {"1.234", "0.0000000003"}),
        one_of("decimal", {"1.234", "-19.9999", "1000"}),
        one_of("datetime", {R"("2026-01-02T03:04:05.000006Z")", R"("1969-12-31T00:00:00Z")"}),
        one_of("timespan", {R"("90m")", R"("-01:30:00")", R"("0s")"}),
        one_of("guid", {R"("123e4567-e89b-12d3-a456-426614174000")"}),
        one_of("Tier", {"Tier.Low", "Tier.NULL", "Tier.Int", "-7 as Tier"}),
        word,
        {"Pair", [word] { return "Pair { n = -1, word = " + word.value() + " }"; }},
        {"Loose",
         [this, word] {
           return std::string("Loose { a = ") + (pick(2) == 0 ? "null" : "1") +
                  ", b = " + nullable(word).value() + " }";
         }},
        one_of("handle(Pawn)", {"none", "entity_handle(p)"}),
    };
    return columns[pick(columns.size() - (may_hold_handles ? 0 : 1))];
  }

  std::mt19937 random_;
};

TEST_CASE("any table that is written as CSV loads back equal, and no text in it starts a formula") {
  const Shell shell;
  shell.write("pawn.csv", "n\n1\n");
  for (unsigned seed = 1; seed <= (std::getenv("TIDEPOOL_LONG") != nullptr ? 3000U : 80U); ++seed) {
    Tables tables(seed);
    const bool is_saved = seed % 2 == 0;
    std::vector<Column> columns;
    std::string schema = std::string(kTypes) + (is_saved ? "" : "ephemeral ") + "table T { id: int @id";
    std::string names;
    for (std::size_t i = 0, count = 1 + tables.pick(seed % 4 == 0 ? 12 : 3); i < count; ++i) {
      schema += "; c" + std::to_string(i) + ": " + columns.emplace_back(tables.any_column(!is_saved)).type;
      names += "t.c" + std::to_string(i) + ", ";
    }
    std::string script;
    for (int row = 0; row < 8; ++row) {
      script += "from Pawn p | insert T { ";
      for (std::size_t i = 0; i < columns.size(); ++i)
        script += "c" + std::to_string(i) + " = " + columns[i].value() + ", ";
      script += "};\n";
    }
    shell.write("s.tide", schema + " }");
    shell.write("fill.txt", script);
    const std::string run = "tidepool run s.tide --load Pawn=pawn.csv ";
    const std::string query = " -q 'from T t | select { " + names + "}'";
    const Ran written = shell.run(run + "-f fill.txt --format csv" + query + " | tee t.csv");
    INFO(seed, ": ", schema, "\n", script, written.out);
    REQUIRE(written.err == "");
    const Ran loaded = shell.run(run + "--load T=t.csv --format json" + query);
    CHECK(loaded.err == "");
    const std::string original = shell.run(run + "-f fill.txt --format json" + query).out;
    CHECK(loaded.out == original.substr(original.rfind("{\"columns\"")));
    for (const char* start : {"\n", ",", "\n\"", ",\""}) {
      for (const char* formula : {"=1", "@a", "-x", "\t="})
        CHECK_FALSE(contains(written.out, std::string(start) + formula));
    }
  }
}

}  // namespace
}  // namespace tidepool::testing
