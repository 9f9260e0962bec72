// Saved worlds, scenes and recordings from the command line.
#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

const std::string kGame = R"(
  table Player { id: int @id; name: string }
  ephemeral table Unit { id: int @id; owner: int; hp: int }
  system tire(phase: update) { from Unit u | set { u.hp -= 1 } }
)";

std::string edited(const std::string& before, const std::string& after) {
  return std::string(kGame).replace(kGame.find(before), before.size(), after);
}

void save_a_world(const Shell& shell) {
  shell.write("game.tide", kGame);
  REQUIRE(shell
              .run("tidepool run game.tide --db save.db -q 'insert Player { name = \"Ada\" }' "
                   "-q 'insert Unit { owner = 1, hp = 300 }' -q '.frames 2' -q '.save_world autosave'")
              .status == 0);
}

TEST_CASE("the shell queries and steps a player's world with no schema file, and changes no file") {
  const Shell shell;
  save_a_world(shell);
  const std::string before = shell.read("save.db");
  shell.write("input",
              ".frames 3\nfrom Unit u | join Player p (p.id == u.owner) | select { p.name, u.hp };\n");
  CHECK(shell.run("tidepool shell --db save.db --world autosave --format csv <input").out ==
        "name,hp\nAda,295\n");
  CHECK(shell.run("tidepool run game.tide --db save.db -q .worlds --format csv | cut -d, -f1,3").out ==
        "name,frame\nautosave,2\n");
  check_refusal(shell, "tidepool shell --db save.db --world auto </dev/null", 1, "there are: `autosave`");
  check_refusal(shell, "tidepool run game.tide --db typo.db --world autosave", 1, "no file `typo.db`");
  check_refusal(shell, "tidepool run game.tide --world autosave", 2, "--db");
  CHECK(((shell.read("save.db") == before) && !shell.has("typo.db")));

  shell.write("input", ".frames 1\n.save_world \"slot 2\"\n.erase_world autosave\n");
  CHECK(shell.run("tidepool shell --db save.db --world autosave <input").status == 0);
  CHECK(
      shell
          .run("tidepool run game.tide --db save.db --world 'slot 2' -q 'from Unit | select hp' --format csv")
          .out == "hp\n297\n");
}

TEST_CASE("a mod joins a world and waits while it is away, and a reload takes an edit") {
  const Shell shell;
  save_a_world(shell);
  shell.write("luck.tide",
              "import \"game.tide\"\nephemeral table Charm { id: int @id; luck: int }\n"
              "system bless(phase: late_update) { from Charm c | set { c.luck += 1 } }");
  shell.write("faster.tide", edited("-= 1", "-= 100"));
  const std::string play = "tidepool run game.tide --db save.db --world autosave --format csv ";
  CHECK(shell
            .run(play +
                 "--mod luck.tide -q 'insert Charm { luck = 0 }' -q '.frames 2' -q '.save_world autosave'")
            .status == 0);
  CHECK(shell.run(play + "-q '.reload faster.tide' -q '.frames 1' -q '.save_world autosave'").status == 0);
  CHECK(shell.run(play + "--mod luck.tide -q 'from Unit u | join Charm c (true) | select { u.hp, c.luck }'")
            .out == "hp,luck\n196,2\n");
  shell.write("shield.tide", "extend table Unit { shield: int @default(0) }");
  check_refusal(shell, "tidepool check game.tide --mod shield.tide", 1, "`Unit.shield` is new");
  shell.write("wider.tide", edited("hp: int", "hp: long"));
  check_refusal(shell, play + "-q '.reload wider.tide'", 1, "`Unit.hp` has changed");
}

TEST_CASE("migrate tries every world, and a loss needs leave") {
  const Shell shell;
  save_a_world(shell);
  shell.write("wider.tide", edited("hp: int", "hp: float"));
  shell.write("narrow.tide", edited("hp: int", "hp: byte"));
  const std::string before = shell.read("save.db");
  CHECK(shell.run("tidepool migrate wider.tide --db save.db --dry-run").out ==
        "world autosave: convert column Unit.hp from int to float\n`save.db` is up to date\n");
  for (const std::string call :
       {"migrate narrow.tide --dry-run", "migrate narrow.tide", "run narrow.tide --world autosave"})
    check_refusal(shell, "tidepool " + call + " --db save.db", 1, "Unit.hp: its value does not fit byte");
  CHECK(contains(shell.run("tidepool migrate narrow.tide --db save.db --dry-run --allow-data-loss").out,
                 "world autosave: lose Unit.hp"));
  CHECK(shell
            .run("tidepool run narrow.tide --db save.db --world autosave --allow-data-loss -q 'from Unit' "
                 "--format csv")
            .out == "id,owner,hp\n1,1,0\n");
  CHECK((shell.read("save.db") == before));
}

TEST_CASE("a tool writes scenes to the content file, or to files of their own") {
  const Shell shell;
  shell.write("game.tide", kGame);
  REQUIRE(shell
              .run("tidepool run game.tide --content content.db -q '.scene 1' -q 'insert Unit { owner = 0, "
                   "hp = 7 }' "
                   "-q '.save_scene camp 1' -q '.export_scene camp.scene 1'")
              .status == 0);
  CHECK(shell
            .run("tidepool run game.tide --content content.db -q '.load_scene camp 2' -q '.import_scene "
                 "camp.scene 3' "
                 "-q 'from Unit | select hp' --format csv")
            .out == "hp\n7\n7\n");
  check_refusal(shell, "tidepool run game.tide -q '.export_scene content.db 1'", 1, "content.db");
  check_refusal(shell, "tidepool run game.tide -q '.import_scene game.tide 1'", 1,
                "not a snapshot or a scene");
}

TEST_CASE("replay names the first frame and table that differ") {
  const Shell shell;
  save_a_world(shell);
  REQUIRE(shell
              .run("tidepool run game.tide --db save.db --world autosave -q .record -q '.frames 2' "
                   "-q 'insert Unit { owner = 2, hp = 3 }' -q '.frames 4' -q '.save_recording bug.recording'")
              .status == 0);
  CHECK(shell.run("tidepool replay game.tide bug.recording").out ==
        "6 frames were replayed, with the recorded digests\n");
  shell.write("mended.tide", edited("| set", "| filter u.hp > 0 | set"));
  check_refusal(shell, "tidepool replay mended.tide bug.recording", 1,
                "in frame 7: the digest of table Unit differs");
  shell.write("other.tide", edited("hp: int", "hp: long"));
  check_refusal(shell, "tidepool replay other.tide bug.recording", 1, "other tables");
  check_refusal(shell, "tidepool replay game.tide save.db", 1, "not a recording");
}

}  // namespace
}  // namespace tidepool::testing
