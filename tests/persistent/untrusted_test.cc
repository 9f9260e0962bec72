// A save is data: nothing in it runs, and no other file is touched.
#include "tests/persistent/faulty_disk.h"
#include "tests/persistent/support.h"
#include "tidepool/detail/concat.h"
#include "tidepool/recovery.h"

namespace tidepool::testing {
namespace {

using detail::concat;

constexpr const char* kPurse = "table P { id: int @id; gold: long }";
constexpr const char* kEndless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) ";

struct Untrusted {
  void append_to_declaration(const std::string& name, const std::string& tail) const {
    run_sql(path, concat("PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = sql || '", tail,
                         "' WHERE name = '", name, "'"));
  }

  FaultyDisk disk;
  Folder folder;
  std::string path = folder / "save.db";
};

TEST_CASE_FIXTURE(Untrusted, "statements hidden after a declaration never run") {
  SUBCASE("in a save") { Interpreted(kPurse, {.path = path}).run("insert P { gold = 5 }"); }
  SUBCASE("in a file to adopt") {
    run_sql(path, "CREATE TABLE P (id INTEGER PRIMARY KEY, gold); INSERT INTO P VALUES (1, 5)");
  }
  run_sql(path,
          "CREATE INDEX theirs ON P (gold); CREATE TRIGGER watch AFTER DELETE ON P BEGIN SELECT 1; END; "
          "CREATE TABLE Other (x)");
  for (const char* name : {"theirs", "watch", "Other"})
    append_to_declaration(name, concat("; UPDATE P SET gold = 0; ATTACH ''", folder / "made.db",
                                       "'' AS m; CREATE TABLE m.t (x)"));

  must(recover(path, folder / "rescued.db"));
  CHECK(run_sql(folder / "rescued.db", "SELECT gold FROM P") == "5");
  const std::string later = "table P { id: int @id; gold: long; more: int @default(1) }";
  for (const Durability durability : {Durability::none, Durability::sync})
    CHECK(Interpreted(later, {.path = path, .durability = durability}).run("from P") == "1,5,1");
  CHECK(run_sql(path, "SELECT count(*) FROM sqlite_master WHERE name IN ('theirs', 'watch')") == "2");
  CHECK(folder.list() == "rescued.db save.db");
}

TEST_CASE_FIXTURE(Untrusted, "a view or a computed column in the place of a table is refused at once") {
  Interpreted(kPurse, {.path = path}).run("insert P { gold = 5 }");
  const std::string whole = bytes_of(path);
  for (const std::string& trick :
       {concat("DROP TABLE tidepool_meta; CREATE VIEW tidepool_meta AS ", kEndless,
               "SELECT n AS key, n AS value FROM r"),
        concat("DROP TABLE tidepool_checksums; CREATE VIEW Tidepool_Checksums AS ", kEndless,
               "SELECT n AS stamp, n AS edited, n AS sums FROM r"),
        concat("DROP TABLE P; CREATE VIEW P AS ", kEndless, "SELECT n AS id, n AS gold FROM r"),
        concat("DROP TABLE P; CREATE TABLE P (id INTEGER PRIMARY KEY, gold INTEGER AS (id * 2))")}) {
    CAPTURE(trick);
    write_bytes(path, whole);
    run_sql(path, trick);
    check_failure(Interpreted(kPurse, {.path = path}).opened(), Code::corrupt, "is damaged");
    check_failure(verify(path), Code::corrupt, "is damaged");
  }
}

TEST_CASE_FIXTURE(Untrusted, "recover makes no table from a query") {
  Interpreted(kPurse, {.path = path}).run("insert P { gold = 5 }");
  run_sql(path, concat("CREATE TABLE Other (x); PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = "
                       "'CREATE TABLE Other AS ",
                       kEndless, "SELECT n FROM r' WHERE name = 'Other'"));
  CHECK(must(recover(path, folder / "rescued.db")).losses.at(0).subject == "Other");
}

TEST_CASE_FIXTURE(Untrusted, "recover lists the tables of other programs that it cannot copy") {
  Interpreted(kPurse, {.path = path}).run("insert P { gold = 5 }");
  run_sql(path, R"(ALTER TABLE P ADD COLUMN twice AS (gold * 2);
                   CREATE TABLE Computed (a, b AS (a + 1), c); INSERT INTO Computed VALUES (1, 3);
                   CREATE TABLE Keyed (k PRIMARY KEY) WITHOUT ROWID; INSERT INTO Keyed VALUES (1))");
  std::string subjects;
  for (const MigrationReport::Loss& loss : must(recover(path, folder / "rescued.db")).losses)
    subjects += loss.subject + " ";
  CHECK(subjects == "Computed Keyed ");
  CHECK(run_sql(folder / "rescued.db", "SELECT * FROM P") == "1,5,10");
}

TEST_CASE_FIXTURE(Untrusted, "a journal that names another file does not get it deleted") {
  Interpreted(kPurse, {.path = folder / "first.db"}).run("insert P { gold = 5 }; .backup " + path);
  const std::string other = folder / "notes.txt";
  write_bytes(other, "mine");
  const std::string magic = "\xD9\xD5\x05\xF9\x20\xA1\x63\xD7";
  const auto word = [](std::size_t number) {
    return std::string{0, 0, static_cast<char>(number >> 8), static_cast<char>(number)};
  };
  std::size_t sum = 0;
  for (const char letter : other) sum += static_cast<std::size_t>(letter);
  write_bytes(path + "-journal",
              concat(magic, std::string(1016, '\0'), other, word(other.size()), word(sum), magic));
  for (const bool read_only : {false, true})
    check_failure(Interpreted(kPurse, {.path = path, .read_only = read_only}).opened(), Code::incompatible,
                  "names another file");
  CHECK(bytes_of(other) == "mine");
}

TEST_CASE_FIXTURE(Untrusted, "tables may have the names of SQLite's own functions") {
  std::string schema;
  for (const char* name :
       {"pragma_index_list", "pragma_index_xinfo", "pragma_table_xinfo", "json_each", "dbstat"})
    schema += concat("table ", name, " { id: int @id; x: int @unique }\n");
  Interpreted(schema, {.path = path}).run("insert pragma_index_list { x = 4 }");
  run_sql(path, "CREATE UNIQUE INDEX theirs ON pragma_index_list (x)");
  CHECK(Interpreted(schema.insert(schema.find('}'), "; y: int"), {.path = path})
            .run("from pragma_index_list") == "1,4,0");
}

}  // namespace
}  // namespace tidepool::testing
