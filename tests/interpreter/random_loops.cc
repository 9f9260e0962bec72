// Strings clauses and stages together at random, over a few columns, so that most of them collide.
#include "tests/interpreter/random_loops.h"

#include "tests/differential/dice.h"

namespace tidepool::differential {
namespace {

constexpr std::string_view kTables = R"(
struct Spot { x: float; y: float; z: float }
table Kind { id: int @id; bonus: int; name: string; weight: double; family: int @index(kind: lookup); big: long }
ephemeral table A {
  id: int @id; v: int; w: long; f: float; small: byte; tiny: sbyte; flag: bool; at: Spot; slots: int[3]; maybe: int?
  team: byte @index(kind: bucketed, buckets: 4); cell: int @index(kind: lookup)
  target: handle(A) @default(none); kind: int; dice: uint; tag: string(4)
}
ephemeral table B { id: int @id; hp: int; x: float; y: float; @@index(fields: [x, y], kind: grid, cell: 8) }
ephemeral table C(layout: packed) { id: int @id; n: int }
ephemeral table T(track: changes) { id: int @id; t: int }
ephemeral table Far { id: int @id; far: int }
entity domain Thing { A, B, C, T, Far }
event table Hit(lifetime: next_frame) { who: handle(A); amount: int }
event table Said(lifetime: next_frame) { by: int; what: long }
singleton table S { which: int @default(-1); sum: long; real: double; last: int; trap: int @default(4507) }

system hit(phase: frame_end) { from A a | filter a.id % 3 == 0 | event Hit { who = a.target, amount = a.id % 7 } }
)";

const std::vector<std::string> kSetup = {
    ("from generate(700) i | insert Kind { bonus = i % 13 - 3, name = i % 3 == 0 ? \"ax\" : i % 3 == 1 ? "
     "\"bow\" : \"\", "
     "weight = i / 7.0, family = i % 90, big = i < 600 ? i : 4000000000000000000 }"),
    "from Kind k | filter k.id > 300 && k.id % 17 == 0 | delete k",
    ("from generate(5200) i | let r = rand_hash(i) | let h = insert A { v = rand_int(r, 200) - 50, w = i * "
     "1000003, "
     "f = rand_float(r) * 9, small = r as byte, tiny = i as sbyte, flag = r % 3 == 0, at = Spot { x = i, y = "
     "0.5, z = -i }, "
     "slots = [i, 1, 2], maybe = r % 4 == 0 ? null : i % 9, team = (i % 4) as byte, cell = (r % 900) as int, "
     "kind = (r % 720) as int, dice = r, "
     "tag = i % 2 == 0 ? \"ax\" : \"bow\" } "
     "| upsert B for h { hp = i % 100, x = rand_float(rand_hash(1, i)) * 300, y = rand_float(rand_hash(2, "
     "i)) "
     "* 300 } "
     "| upsert T for h { t = i % 5 }"),
    "from A a | lookup A t on id (a.id * 7 % 1500 + a.id % 2 * 3700) | set { a.target = entity_handle(t) }",
    "from A a | filter a.id % 3 != 1 | upsert C for a { n = a.id % 11 }",
    "from A a | filter a.id > 4300 && a.id % 2 == 1 | upsert Far for a { far = a.id }",
    ("from A a | filter a.id > 1100 && a.id % 11 == 0 || a.id between 2000 and 2700 && a.id % 97 != 1 | "
     "delete entity a"),
    "from A a | filter a.id > 3000 && a.id % 13 == 0 | disable a",
    "from B b | filter b.id > 500 && b.id % 19 == 0 | disable b",
    ".frames 1"};

class LoopWriter {
 public:
  explicit LoopWriter(std::uint32_t seed) : dice_(seed) {}

  std::string system() {
    places_ = {"a.v", "a.v", "a.kind", "a.slots[1]"};
    values_ = {"a.id", "a.small", "a.tiny", "(a.maybe ?? 3)", "S.trap"};
    return text({source(), clauses(2 + dice_.below(4), " | ", 2)});
  }

  std::string query() {
    places_ = {"a.v"};
    values_ = {"a.id", "a.small", "a.tiny", "a.kind", "(a.maybe ?? 3)"};
    std::string stages = dice_.one_in(8) ? "from A including disabled a" : "from A a";
    if (dice_.one_in(4)) {
      places_ = {"k.bonus"};
      values_ = {"k.id", "k.family", "length(k.name)"};
      stages = "from Kind k";
    }
    const bool is_saved = stages.ends_with('k');
    for (int count = dice_.below(3); count > 0; --count)
      stages += dice_.one_in(2) ? " | filter " + condition() : query_join();
    return text({stages, " | ", ending(is_saved)});
  }

 private:
  std::string fresh(const std::string& name) { return name + std::to_string(++names_); }
  std::string among(const std::vector<std::string>& names) {
    return names[dice_.below(static_cast<int>(names.size()))];
  }
  std::string read() { return among(dice_.one_in(2) ? places_ : values_); }

  std::string number() {
    switch (dice_.below(8)) {
      case 0: return text({"(", read(), " + ", read(), ")"});
      case 1: return text({"(", read(), dice_.pick({" % 7", " / 3", " * 3", " - 20"}), ")"});
      case 2: return text({"(", read(), " > ", read(), " ? ", read(), " : 1)"});
      case 3: return dice_.pick({"1", "-2", "40"});
      default: return read();
    }
  }

  std::string condition() {
    std::string test = text({read(), dice_.pick({" % 2 == 0", " % 5 != 1", " > 30", " < 90", " % 64 == 3"})});
    return dice_.one_in(3) ? text({"(", test, dice_.pick({" && ", " || "}), condition(), ")"}) : test;
  }

  // Divides by zero at a row in the second chunk, or at some row that earlier clauses decide.
  std::string trap() { return text({"100 / (", dice_.one_in(3) ? read() + " - 77" : "a.id - 4507", ")"}); }

  std::string source() {
    const int choice = dice_.below(12);
    walks_teams_ = choice == 3;
    switch (choice) {
      case 0: return "from Hit h | join A a on ref (h.who) | ";
      case 1: return "from generate(5300) i | lookup A a on id (5300 - i) | ";
      case 2: return "from A including disabled a | ";
      case 3: return "from A a | sort a.team | ";
      case 4: return "from C c | join A a (a.id == c.id) | ";
      case 5: return "from T t | filter changed(t) | join A a (a.id == t.id) | ";
      case 6: return "from Kind k | lookup A a on id (k.id * 7 + 6) | ";
      default: return "from A a | ";
    }
  }

  std::string clauses(int count, const std::string& separator, int depth) {
    const std::vector<std::string> places = places_;
    const std::vector<std::string> values = values_;
    std::string all;
    while (--count > 0) all += (depth == 2 && dice_.one_in(3) ? join() : clause(depth)) + separator;
    all += effect();
    places_ = places;
    values_ = values;
    return all;
  }

  std::string join() {
    const std::string name = fresh("j");
    const auto with = [&](std::vector<std::string>& names, const std::string& column, std::string clause) {
      names.insert(names.end(), 2, text({name, ".", column}));
      return clause;
    };
    switch (dice_.below(9)) {
      case 0: return with(places_, "v", text({"join A ", name, " on ref (a.target)"}));
      case 1: return with(places_, "hp", text({"join B ", name, " on ref (a.target)"}));
      case 2: return with(places_, "hp", text({"join B ", name, " (", name, ".id == a.id)"}));
      case 3: return with(places_, "n", text({"join C ", name, " (", name, ".id == a.id)"}));
      case 4: return with(places_, "t", text({"join T ", name, " (", name, ".id == a.id)"}));
      case 5: return with(values_, "bonus", text({"lookup Kind ", name, " on id (a.kind)"}));
      case 6:
        return with(values_, "bonus", text({"join Kind ", name, " on index (", name, ".family == a.kind)"}));
      case 7:
        return with(places_, "v", text({"join A ", name, " on index (", name, ".cell == a.id % 4000)"}));
      default:
        values_.push_back(text({"(", name, ".far ?? 9)"}));
        return text({"left join Far ", name, " (", name, ".id == a.id)"});
    }
  }

  std::string clause(int depth) {
    const int choice = dice_.below(10);
    if (choice < 2) return "filter " + condition();
    if (choice < 4 && depth > 0) {
      return text({"match { ", condition(), " => { ", clauses(1 + dice_.below(2), "; ", depth - 1), " } ",
                   dice_.one_in(2) ? "_" : condition(), " => { ",
                   clauses(1 + dice_.below(2), "; ", depth - 1), " } }"});
    }
    if (choice > 5) return effect();
    const std::string name = fresh("n");
    std::string made = dice_.one_in(3) ? text({"draw r", name, " from a.dice", depth == 2 ? " | " : "; ",
                                               "let ", name, " = (r", name, " % 100) as int"})
                                       : text({"let ", name, " = ", dice_.one_in(3) ? nested() : number()});
    values_.push_back(name);
    return made;
  }

  std::string nested() {
    const std::string name = fresh("o");
    switch (dice_.below(4)) {
      case 0: return "old(a.v)";
      case 1:
        return text({"exists(from A ", name, " | filter ", name, ".cell == a.kind && ", name, ".v > ", read(),
                     ") as int"});
      case 2: return text({"a.slots[", dice_.pick({"a.id % 3", "a.id / 1503"}), "]"});
      default:
        return text({"((from B ", name, " | filter ", name, ".x between a.f * 30 and a.f * 30 + 15 && ", name,
                     ".y between 100 and 110 | aggregate { s = sum(", name, ".x * 0.1 + ", name,
                     ".hp) }) ?? 0) as int"});
    }
  }

  std::string effect() {
    switch (dice_.below(16)) {
      case 0:
        return text({"set { S.sum ", dice_.pick({"+= ", "+= ", "-= ", "= S.sum * 3 + "}), number(), " }"});
      case 1: return text({"set { S.real += a.f * ", number(), " }"});
      case 2:
        return text({"set { S.last = ", dice_.one_in(2) ? number() : "max(S.last, " + number() + ")", " }"});
      case 3: return text({"event Said { by = a.id, what = ", number(), " }"});
      case 4: return text({dice_.pick({"insert C { n = ", "upsert Far for a { far = "}), number(), " }"});
      case 5: return text({"set { ", among(places_), " = ", trap(), " }"});
      case 6:
        return walks_teams_
                   ? effect()
                   : text({"set { a.team = (", dice_.pick({"a.v & 3", "a.id / 1127"}), ") as byte }"});
      case 7: return text({"set { a.at.y += ", number(), ", a.at.x = a.at.z, a.at.z = a.at.x }"});
      case 8: return text({"set { a.small += 3, a.flag = !a.flag && ", condition(), " }"});
      case 9: return text({"set { a.w = a.v, a.v = a.kind, a.maybe = a.flag ? null : ", number(), " }"});
      default: return text({"set { ", among(places_), dice_.pick({" = ", " += ", " -= "}), number(), " }"});
    }
  }

  std::string query_join() {
    const std::string name = fresh("j");
    const std::string key = read();
    const std::string join = dice_.one_in(4) ? " | left join " : " | join ";
    const auto with = [&](const std::string& table, const std::string& column, const std::string& value) {
      values_.push_back(join.size() > 8 ? text({"(", name, ".", value, " ?? 5)"}) : text({name, ".", value}));
      return text({join, table, " ", name, " (", name, ".", column, " == ", key, " + 0)"});
    };
    switch (dice_.below(5)) {
      case 0: return with("Kind", "id", "bonus");
      case 1: return with("Kind", "family", "id");
      case 2: return with("A", "cell", "v");
      case 3: return with("A", "kind", "id");
      default: return with("C", "id", "n");
    }
  }

  std::string ending(bool is_saved) {
    const std::string label = is_saved ? "k.name" : "a.tag";
    const std::string sums =
        text({"n = count(), s = sum(", number(), "), m = max(", read(), "), r = sum(",
              is_saved ? "k.weight" : "a.f", "), big = sum(", is_saved ? "k.big" : "a.w", ")"});
    switch (dice_.below(9)) {
      case 0: return text({"aggregate { ", sums, " }"});
      case 1: return text({"group { g = ", number(), " } (aggregate { ", sums, " })"});
      case 2:
        return text({"group { ", label, ", g = ", read(), " % 5 } (aggregate { d = count_distinct(", read(),
                     "), ", sums, " })"});
      case 3:
        return text({"select { x = ", number(), ", y = ", read(), " } | sort { ", dice_.pick({"x", "-x"}),
                     ", y } | take 30"});
      case 4:
        return text(
            {"select { x = ", number(), ", ", label, " } | skip ", dice_.pick({"0", "150"}), " | take 100"});
      case 5:
        return text({"select { x = ", read(), " } | ",
                     dice_.pick({"distinct", "except (from C z | select z.n + 1)"})});
      case 6:
        return text(
            {"select { x = 100 / (", read(), " - ", dice_.pick({"4507", "77", "-999"}), ") } | distinct"});
      case 7:
        return text({"filter ", label, " like \"a%\" | select { x = ", read(),
                     " } | sort x | derive { p = rank(), q = lag(x) } | filter p % 50 == 1"});
      default: return text({"filter ", read(), " % 31 == 0 | select { x = ", number(), ", ", label, " }"});
    }
  }

  Dice dice_;
  int names_ = 0;
  bool walks_teams_ = false;
  /// The integers that are in scope: those that may be stored to, and the rest.
  std::vector<std::string> places_;
  std::vector<std::string> values_;
};

}  // namespace

RandomLoops make_random_loops(std::uint32_t seed, int count) {
  LoopWriter writer(seed);
  RandomLoops made{.schema = std::string(kTables), .setup = kSetup};
  for (int i = 0; i < count; ++i) {
    made.systems.push_back(writer.system());
    made.queries.push_back(writer.query());
    made.schema += text(
        {"system s", std::to_string(i), "(phase: update, when: S.which == ", std::to_string(i),
         i > 0 ? ", after: [s" + std::to_string(i - 1) + "]" : "", ") {\n  ", made.systems.back(), "\n}\n"});
  }
  return made;
}

}  // namespace tidepool::differential
