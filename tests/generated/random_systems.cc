// Grows typed expressions at random. Each is cast to the type that was asked for, so any two may meet.
#include "tests/generated/random_systems.h"

#include <array>

#include "tests/differential/dice.h"

namespace tidepool::differential {
namespace {

enum class Family : std::uint8_t { integer, real, scaled, time, other };

struct Scalar {
  std::string name;
  Family family;

  bool is_number() const { return family <= Family::scaled; }
};

// The integers come first, and then the other numbers.
constexpr int kIntegers = 8;
constexpr int kNumbers = 13;
const std::array<Scalar, 19> kScalars = {{{"sbyte", Family::integer},
                                          {"byte", Family::integer},
                                          {"short", Family::integer},
                                          {"ushort", Family::integer},
                                          {"int", Family::integer},
                                          {"uint", Family::integer},
                                          {"long", Family::integer},
                                          {"ulong", Family::integer},
                                          {"float", Family::real},
                                          {"double", Family::real},
                                          {"fixed32", Family::scaled},
                                          {"fixed64", Family::scaled},
                                          {"decimal", Family::scaled},
                                          {"datetime", Family::time},
                                          {"timespan", Family::time},
                                          {"bool", Family::other},
                                          {"Tier", Family::other},
                                          {"Name", Family::other},
                                          {"guid", Family::other}}};

std::string spelled(const Scalar& type) { return type.name == "Name" ? "string(6)" : type.name; }
std::string cast(const std::string& value, const Scalar& type) {
  return text({"((", value, ") as ", type.name, ")"});
}

// One of three values of a type that has no arithmetic.
std::string choice_of(const Scalar& type, int which) {
  if (type.name == "bool") return which == 0 ? "false" : "true";
  if (type.name == "Tier") return std::array{"Tier.Low", "Tier.Mid", "Tier.High"}[which];
  if (type.name == "Name") return std::array{"name_0", "name_1", "name_2"}[which];
  return std::array{"token_0", "token_1", "token_2"}[which];
}

// Each type has a column, a nullable one, a field beside one of another size, an array, and a column in a
// group.
std::string tables() {
  std::string own;
  std::string grouped;
  std::string groups;
  std::string structs;
  for (const Scalar& type : kScalars) {
    const std::string& name = type.name;
    structs += text({"struct With_", name, " { pad: short; it: ", spelled(type), " }\n"});
    own += text({"  a_", name, ": ", spelled(type), "; maybe_", name, ": ", spelled(type), "?; with_", name,
                 ": With_", name, "; many_", name, ": ", spelled(type), "[3]\n"});
    grouped += text({"  b_", name, ": ", spelled(type), "; c_", name, ": ", spelled(type), "\n"});
    groups += text({"  @@group(fields: [b_", name, ", c_", name, "])\n"});
  }
  return text(
      {"enum Tier: byte { Low = 1, Mid, High = 200 }\n",
       "const name_0: string(6) = \"\"\nconst name_1: string(6) = \"ax\"\n",
       "const name_2: string(6) = \"shield\"\n",
       "const token_0: guid = \"00000000-0000-0000-0000-000000000000\"\n",
       "const token_1: guid = \"123e4567-e89b-12d3-a456-426614174000\"\n",
       "const token_2: guid = \"ffffffff-e89b-12d3-a456-426614174000\"\n",
       structs,
       "ephemeral table A {\n  id: int @id; dice: uint @default(1); target: handle(A) @default(none)\n",
       own,
       "}\n",
       "ephemeral table B {\n  id: int @id\n",
       grouped,
       groups,
       "}\n",
       "entity domain Thing { A, B }\n",
       "ephemeral table Tree {\n  id: int @id; parent: handle(Tree) @parent(depth: depth, max_depth: 15)\n",
       "  depth: int; own: int; sum: int\n}\n",
       "ephemeral table Spot {\n  id: int @id; x: float; y: float; mass: short; crowd: long; field: double\n",
       "  @@index(fields: [x, y], kind: grid, cell: 4)\n}\n",
       "ephemeral table Watched(track: changes) { id: int @id; x: int; y: int }\n",
       "singleton table Pick { which: int }\nsingleton table Total { whole: long; real: double }\n"});
}

class SystemWriter {
 public:
  explicit SystemWriter(std::uint32_t seed) : dice_(seed) {}

  std::string body() {
    has_b_ = has_target_ = false;
    if (dice_.one_in(10)) return totals();
    if (dice_.one_in(5)) return small_values();
    if (dice_.one_in(4)) return dice_.one_in(2) ? stencil() : late_branch();
    if (dice_.one_in(3)) {
      constexpr std::array kShapes = {&SystemWriter::descent, &SystemWriter::search, &SystemWriter::search,
                                      &SystemWriter::watch, &SystemWriter::pursuit};
      return (this->*kShapes[dice_.below(kShapes.size())])();
    }
    std::string stages = "from A a";
    if ((has_b_ = dice_.one_in(3))) stages += " | join B b (b.id == a.id)";
    if ((has_target_ = dice_.one_in(10))) stages += " | join A t on ref (a.target)";
    if (has_target_ || dice_.one_in(3)) stages += " | filter " + condition(2);
    switch (dice_.below(10)) {
      case 0:
      case 1:
        return text(
            {stages, " | match { ", condition(1), " => { ", stores(), " } _ => { ", stores(), " } }"});
      case 2:
        return text(
            {stages, " | filter ", condition(2), " | set { Total.whole += ", value(kScalars[6], 1), " }"});
      case 3:
        return text({stages,
                     " | draw roll from a.dice | set { a.a_float += rand_float(roll), a.a_int = "
                     "rand_int(roll, 9) } | ",
                     stores()});
      default: return text({stages, " | ", stores()});
    }
  }

  std::vector<std::string> setup() {
    std::string own;
    std::string grouped;
    for (const Scalar& type : kScalars) {
      const std::string& name = type.name;
      own += text({"a_",        name,        " = ",
                   start(type), ", maybe_",  name,
                   " = ",       hash(),      " % 3 == 0 ? null : ",
                   start(type), ", with_",   name,
                   " = With_",  name,        " { pad = 7, it = ",
                   start(type), " }, many_", name,
                   " = [",      start(type), ", ",
                   start(type), ", ",        start(type),
                   "], "});
      grouped += text({"b_", name, " = ", start(type), ", c_", name, " = ", start(type), ", "});
    }
    return {
        text({"from generate(330) i | let h = insert A { ", own, "} | upsert B for h { ", grouped, "}"}),
        ("from A a | lookup A t on id (a.id * 7 % 331) | "
         "set { a.target = entity_handle(t), a.dice = rand_hash(a.id) }"),
        "from A a | filter a.id > 192 && a.id % 11 == 0 || a.id > 256 && a.id % 16 != 1 | delete entity a",
        "from B b | filter b.id > 128 && b.id % 13 == 0 | disable b",
        text({"from generate(90) i | insert Tree { parent = none, own = rand_int(", hash(),
              ", 50), sum = i }"}),
        "from Tree t | lookup Tree p on id (t.id / 2) | set { t.parent = entity_handle(p) }",
        text({"from generate(150) i | insert Spot { x = rand_int(", hash(), ", 80) / 2.0, y = rand_int(",
              hash(), ", 40), mass = (i % 9 - 3) as short, crowd = i, field = 0 }"}),
        "from Spot s | filter s.id % 17 == 0 | disable s",
        "from generate(150) i | insert Watched { x = i % 10, y = 0 }"};
  }

 private:
  const Scalar& among(int first) { return kScalars[dice_.below(first)]; }
  // Most are of the types that vector loops take.
  const Scalar& any_type() {
    return among(dice_.one_in(8) ? static_cast<int>(kScalars.size()) : kNumbers + 4);
  }
  const Scalar& any_number() { return among(dice_.one_in(3) ? kNumbers : kIntegers + 2); }

  std::string hash() { return text({"rand_hash(", std::to_string(dice_.below(1 << 20)), ", i)"}); }

  // Row i's first value: of every size and sign, with zeros, extremes, infinities and NaNs among them.
  std::string start(const Scalar& type) {
    if (type.family == Family::other) {
      return text({"(", hash(), " % 3 == 0 ? ", choice_of(type, 0), " : ", hash(), " % 2 == 0 ? ",
                   choice_of(type, 1), " : ", choice_of(type, 2), ")"});
    }
    const std::string whole =
        text({"(((", hash(), " as long) << 32 | (", hash(), " as long)) >> (", hash(), " % 64) as long)"});
    if (type.family == Family::integer)
      return cast(
          text({hash(), " % 8 == 0 ? (1 as long << (", hash(), " % 8 * 8 + 7) as long) - i % 2 : ", whole}),
          type);
    if (type.family == Family::time) return cast(whole, type);
    return cast(text({hash(), " % 8 == 0 ? (i % 3 - 1) as double / (i % 2 == 0 ? 0.0 : -2.0) : ", whole,
                      " as double / 4"}),
                type);
  }

  std::string place(const Scalar& type, bool may_be_targets) {
    if (has_b_ && dice_.one_in(2)) return dice_.pick({"b.b_", "b.c_"}) + type.name;
    const std::string row = may_be_targets && has_target_ && dice_.one_in(2) ? "t." : "a.";
    switch (dice_.below(6)) {
      case 0: return text({row, "with_", type.name, ".it"});
      case 1: return text({row, "many_", type.name, dice_.pick({"[0]", "[2]"})});
      default: return text({row, "a_", type.name});
    }
  }

  std::string literal(const Scalar& type) {
    if (type.family == Family::other) return choice_of(type, dice_.below(3));
    if (type.family == Family::integer || type.family == Family::time)
      return cast(dice_.pick({"0", "1", "-1", "3", "100", "-128", "65535", "2147483647", "-4000000000"}),
                  type);
    return cast(
        dice_.pick({"0.0", "1.0", "-0.5", "2.5", "0.1", type.family == Family::real ? "3e9" : "30000.0"}),
        type);
  }

  std::string maybe(const Scalar& type, int depth) {
    if (depth <= 0 || dice_.one_in(2)) return "a.maybe_" + type.name;
    if (type.is_number() && dice_.one_in(2)) {
      const Scalar& from = any_number();
      return cast(text({maybe(from, depth - 1), dice_.pick({" + ", " * "}), value(from, depth - 1)}), type);
    }
    return text({"(", condition(depth - 1), " ? null : ", value(type, depth - 1), ")"});
  }

  std::string condition(int depth) {
    const Scalar& type = any_type();
    switch (dice_.below(depth > 0 ? 9 : 5)) {
      case 0: return text({"(", maybe(type, depth - 1), dice_.pick({" == null)", " != null)"})});
      case 1:
        return text({"(", place(among(kIntegers), true), " % ", dice_.pick({"2", "3", "7", "24", "100"}),
                     dice_.pick({" == 0)", " != 0)"})});
      case 5:
        return text(
            {"(", condition(depth - 1), dice_.pick({" && ", " || ", " != "}), condition(depth - 1), ")"});
      case 6: return "!" + condition(depth - 1);
      case 7: return text({"(", value(type, depth - 1), " in (", literal(type), ", ", value(type, 0), "))"});
      default:
        return text({"(", place(type, true),
                     type.family == Family::other
                         ? dice_.pick({" == ", " != "})
                         : dice_.pick({" == ", " != ", " < ", " <= ", " > ", " >= "}),
                     value(type, depth - 1), ")"});
    }
  }

  std::string value(const Scalar& type, int depth) {
    if (depth <= 0) return dice_.one_in(6) ? literal(type) : place(type, true);
    switch (dice_.below(type.is_number() ? 8 : 3)) {
      case 0:
        return text(
            {"(", condition(depth - 1), " ? ", value(type, depth - 1), " : ", value(type, depth - 1), ")"});
      case 1: return text({"(", maybe(type, depth - 1), " ?? ", value(type, depth - 1), ")"});
      case 2:
      case 3:
      case 4: return conversion(type, depth - 1);
      default: return cast(operation(type, depth - 1), type);
    }
  }

  std::string conversion(const Scalar& type, int depth) {
    if (type.name == "bool")
      return dice_.one_in(2) ? condition(depth) : cast(value(among(kIntegers), depth), type);
    if (type.family == Family::other) return value(type, 0);
    if (type.name == "datetime")
      return text({"(", value(type, depth), " + ", value(kScalars[kNumbers + 1], depth), ")"});
    if (type.family == Family::time) return cast(value(among(kIntegers), depth), type);
    if (type.family == Family::integer && dice_.one_in(5))
      return cast(value(kScalars[kNumbers + dice_.below(4)], depth), type);
    return cast(value(any_number(), depth), type);
  }

  std::string operation(const Scalar& type, int depth) {
    const auto operand = [&] { return value(type, depth); };
    const int choice = dice_.below(10);
    if (choice == 0) return text({dice_.pick({"abs(", "floor(", "ceil(", "round("}), operand(), ")"});
    if (choice == 1) return text({dice_.pick({"min(", "max("}), operand(), ", ", operand(), ")"});
    if (choice == 2) return text({"clamp(", operand(), ", ", operand(), ", ", operand(), ")"});
    if (choice == 3)
      return text({operand(), dice_.pick({" / ", " % "}),
                   type.family == Family::real ? operand() : dice_.pick({"1", "3", "7", "64", "100"})});
    if (choice < 7 && type.family == Family::integer)
      return text({dice_.pick({"(", "(~"}), operand(), dice_.pick({" & ", " | ", " ^ ", " << ", " >> "}),
                   operand(), ")"});
    if (choice == 4 && type.family == Family::real)
      return text({dice_.pick({"sqrt(", "sin(", "cos(", "exp(", "log(", "tan(", "asin(", "acos(", "atan(",
                               "log2(", "sign(", "trunc(", "fract(", "-("}),
                   operand(), ")"});
    if (choice == 5 && type.family == Family::real)
      return text({dice_.pick({"pow(", "atan2("}), operand(), ", ", operand(), ")"});
    if (choice == 6) return text({"lerp(", operand(), ", ", operand(), ", ", operand(), ")"});
    return text({operand(), dice_.pick({" + ", " - ", " * "}), operand()});
  }

  // Each is a clause of its own, since two may be to one place.
  std::string stores() {
    std::string clauses;
    for (int count = 1 + dice_.below(3); count > 0; --count) {
      const Scalar& type = any_type();
      clauses += text({clauses.empty() ? "set { " : " | set { ",
                       dice_.one_in(4)
                           ? text({"a.maybe_", type.name, " = ", maybe(type, 2)})
                           : text({place(type, false), type.is_number() ? dice_.pick({" = ", " += "}) : " = ",
                                   value(type, 2)}),
                       " }"});
    }
    return clauses;
  }

  // Scans that gather counts, sums and extremes in lanes.
  std::string totals() {
    if (dice_.one_in(2))
      return text({"let r = (from A a | filter ", condition(1),
                   " | aggregate { n = count() }) | set { Total.whole = r.n }"});
    return text(
        {"let r = (from A a | filter ", condition(1), " | aggregate { n = count(), total = sum(",
         value(among(6), 1), "), end = ", dice_.pick({"min(", "max("}), value(any_number(), 1),
         ") }) | set { Total.whole = r.n + (r.total ?? 0) as long, Total.real = (r.end ?? 0) as double }"});
  }

  // In each of these shapes, some choices allow a pass and others make a row depend on another's stores.

  std::string descent() {
    return text(
        {"from Tree n | sort n.depth | lookup Tree far on id (91 - n.id) | join Tree p on ref (n.parent)",
         " | match { miss p => { set { n.sum = n.own } } _ => { set { n.sum = p.sum",
         dice_.pick({" + ", " * 3 - ", " ^ "}), dice_.pick({"n.own", "far.own", "far.sum"}), " } } }"});
  }

  std::string search() {
    if (dice_.one_in(4))
      return text({"from Spot a", dice_.pick({"", " | filter a.mass > 0"}), " | set { a.x += 1.5 }"});
    const std::string reach = dice_.pick({"2", "5"});
    return text({"from Spot a | let near = (from Spot b | filter b.x between a.x - ", reach, " and a.x + ",
                 reach, " && b.y between a.y - ", reach, " and a.y + ", reach,
                 dice_.pick({"", " && b.id != a.id", " && b.mass > 0"}),
                 " | aggregate { n = count(), total = ",
                 dice_.pick({"count()", "count()", "sum(b.mass)", "sum(b.x - a.x)", "sum(b.crowd)"}),
                 " }) | set { a.crowd = near.n, a.field = (near.total ?? 0) as double }",
                 dice_.pick({"", "", " | set { Total.whole += near.n }"})});
  }

  std::string watch() {
    return text({"from Watched w",
                 dice_.pick({"", " | filter changed(w)", " | filter changed(w) && w.x > 3",
                             " | filter w.x > 3 | filter added(w)", " | filter changed(w) || w.x > 7"}),
                 " | set { ", dice_.pick({"w.y", "Total.whole"}), " += w.x }"});
  }

  std::string stencil() {
    const Scalar& type = any_type();
    const std::string key = dice_.pick({"a.id - 1", "a.id + 70", "a.id % 10 > 0 ? a.id - 64 : 0",
                                        "max(a.id - 3, 1)", "a.id / 20 * 20 + (a.id + 1) % 20",
                                        "(a.id / 20 + 1) * 20 + a.id % 20", "a.a_byte", "a.a_long"});
    const std::string cell = dice_.pick({"a_", "maybe_"}) + type.name;
    const std::string read = dice_.one_in(3) ? "n." + cell : text({"old(n.", cell, ")"});
    return text({"from A a | left lookup A n on id (", key, ") | set { a.a_", type.name, " = ", read, " ?? ",
                 value(type, 1), " }"});
  }

  // Most of these fit lanes of one or two bytes, and some only just do not.

  std::string small_test(int depth) {
    switch (dice_.below(depth > 0 ? 7 : 4)) {
      case 0: return dice_.pick({"a.a_bool", "(old(n.a_bool) ?? true)", "(a.a_Tier == Tier.High)"});
      case 1:
        return text({dice_.pick({"((a.id - 70) % 100", "(a.id % 150", "((a.id + 3) % 7",
                                 "(a.id % (Pick.which - 200)", "(a.id / 9 % 3", "(a.id * 2 % 200"}),
                     dice_.pick({" == ", " != ", " < ", " <= ", " > ", " >= "}),
                     dice_.pick({"0)", "1)", "63)", "99)"})});
      case 4:
        return text(
            {"(", small_test(depth - 1), dice_.pick({" && ", " || ", " != "}), small_test(depth - 1), ")"});
      default:
        return text({"(", small_value(depth - 1), dice_.pick({" == ", " != ", " < ", " <= ", " > "}),
                     small_value(depth - 1), ")"});
    }
  }

  std::string small_value(int depth) {
    if (depth <= 0)
      return dice_.pick({"a.a_byte", "a.a_byte", "a.with_byte.it", "(old(n.a_byte) ?? 9)",
                         "(old(n.a_byte) ?? 9)", "(a.maybe_byte ?? 1)", "1", "127", "255", "3"});
    const auto operand = [&] { return text({"(", small_value(depth - 1), " as int)"}); };
    switch (dice_.below(7)) {
      case 4:
        return text(
            {"(", operand(),
             dice_.pick({" / 1)", " / 7)", " / 64)", " / 30000)", " % 6)", " % 8)", " >> 2)", " << 3)"})});
      case 0: return text({"(", small_test(depth - 1), " ? ", operand(), " : ", operand(), ")"});
      case 1: return text({dice_.pick({"min(", "max("}), operand(), ", ", operand(), ")"});
      case 2: return cast(text({dice_.pick({"", "-", "~", "abs"}), operand()}), among(4));
      case 3:
        return dice_.pick(
            {"a.a_sbyte", "a.a_short", "a.a_ushort", "256", "(-1)", "Pick.which", "(Pick.which & 7)"});
      default:
        return text({"(", operand(), dice_.pick({" + ", " - ", " * ", " & ", " | ", " ^ "}), operand(), ")"});
    }
  }

  std::string small_values() {
    const auto store = [&] {
      const Scalar& type = among(dice_.one_in(4) ? 4 : 2);
      return dice_.one_in(3) ? text({"set { a.a_bool = ", small_test(2), " }"})
                             : text({"set { a.a_", type.name, " = ", cast(small_value(2), type), " }"});
    };
    return text({"from A a | left lookup A n on id (",
                 dice_.pick({"a.id + 1", "a.id % 70 > 0 ? a.id - 64 : 0"}), ") | ", store(),
                 dice_.one_in(2) ? "" : text({" | filter ", small_test(1), " | ", store()})});
  }

  // Stores, then perhaps a join by entity, and a last branch that has no form on vectors.
  std::string late_branch() {
    std::string stages = text({"from A a | ", stores(), " | let kept = ", value(any_number(), 1)});
    if ((has_b_ = dice_.one_in(2))) stages += text({" | join B b (b.id == a.id) | ", stores()});
    return text({stages, " | set { Total.whole -= a.a_int } | filter ", condition(1), " | ", stores(),
                 " | insert Watched { x = kept as int, y = a.id }"});
  }

  std::string pursuit() {
    return text({"from A a | join A t on ref (a.target) | filter ",
                 dice_.pick({"t.a_int > a.a_int", "t.a_float < 1"}), " | set { ",
                 dice_.pick({"a.a_long", "t.a_long", "t.a_int"}), " += 1 }"});
  }

  Dice dice_;
  bool has_b_ = false;
  bool has_target_ = false;
};

}  // namespace

RandomSystems make_random_systems(std::uint32_t seed, int count, const std::vector<std::string>& bodies) {
  SystemWriter writer(seed);
  RandomSystems made{tables(), bodies, writer.setup()};
  for (int i = 0; i < count; ++i) made.systems.push_back(writer.body());
  for (std::size_t i = 0; i < made.systems.size(); ++i) {
    const std::string number = std::to_string(i);
    made.schema +=
        text({"system s", number, "(phase: update, when: Pick.which == ", number,
              i > 0 ? ", after: [s" + std::to_string(i - 1) + "]" : "", ") {\n  ", made.systems[i], "\n}\n"});
  }
  return made;
}

}  // namespace tidepool::differential
