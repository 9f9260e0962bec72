// Nested loops, hash joins and bitmap joins as loops.
#include "src/compiler/lower/plans/joins.h"

#include <algorithm>

#include "src/compiler/lower/plans/access_paths.h"

namespace tidepool::lower {

using planner::Plan;
using planner::Reference;

void Joins::build_and_probe(planner::Building building, const std::function<Expr()>& build,
                            const std::function<void(const Body&)>& probe) {
  if (building == planner::Building::at_once) {
    build();
    return probe([] {});
  }
  out_.section([&](loop::LabelId done) {
    const Body build_or_end = [&] { out_.when(build(), [&] { out_.add(loop::Leave{done}); }); };
    if (building == planner::Building::ahead) {
      pipelines_.defer(build_or_end);
      return probe([] {});
    }
    const Expr is_built = out_.mutable_variable("is_built", loop::boolean(false));
    probe([&] {
      out_.when(loop::negation(is_built), [&] {
        out_.assign(is_built, loop::boolean(true));
        build_or_end();
      });
    });
  });
}

void Joins::add(const planner::BitmapJoin& node, const Plan& plan, const Needs& needs, const Body& consume) {
  const Reference id{Reference::Kind::column, node.alias, *expressions_.table_of(node.alias).id_column};
  const Scratch ids(out_, "ids");
  const auto build = [&] {
    const Expr count = out_.mutable_variable("count", loop::int64(0));
    out_.add(loop::Reset{ids.id()});
    pipelines_.produce(plan.children[1], {id}, [&] {
      ids.add_member(expressions_.read(id).bare());
      out_.assign(count, increment(count));
    });
    return compare(Op::equal, count, loop::int64(0));
  };
  const bool fetches = std::any_of(needs.begin(), needs.end(), [&](const Reference& need) {
    return need.is_of_row() && need.owner == node.alias && need != id;
  });
  const auto test_key = [&] {
    const Value key = out_.bind(expressions_.value(node.key), "key");
    out_.when(loop::both(key.present(), ids.has_member(key.bare())), [&] {
      if (fetches) return out_.when(AccessPaths(pipelines_).find(node.alias, key.without_null()), consume);
      const Type type = expressions_.type_of(id);
      out_.scope().values.insert_or_assign(
          id, Value::scalar(type, loop::convert(key.bare(), loop::kind_of(type))));
      consume();
    });
  };
  build_and_probe(node.building, build, [&](const Body& prepare) {
    pipelines_.produce(plan.children[0], with(needs, {node.key}), [&] {
      prepare();
      test_key();
    });
  });
}

void Joins::add(const planner::LoopJoin& node, const Plan& plan, const Needs& needs, const Body& consume) {
  const Plan& inner = plan.children[1];
  Needs outer_needs = needs;
  planner::for_each_expr(inner,
                         [&](const sql::Expr& expr) { plans_.definitions.collect(expr, outer_needs); });
  pipelines_.produce(plan.children[0], outer_needs, [&] {
    if (!node.left) return pipelines_.produce(inner, needs, consume);
    if (std::holds_alternative<planner::DirectLookup>(inner.node)) {
      AccessPaths(pipelines_).look_up_or_miss(inner);
      return consume();
    }
    keep_misses(
        inner, needs, [&](const Body& matched) { pipelines_.produce(inner, needs, matched); }, consume);
  });
}

// Gathers the matches, or one missing row, so that the consumer's code appears once.
void Joins::keep_misses(const Plan& inner, const Needs& needs,
                        const std::function<void(const Body&)>& matches, const Body& consume) {
  const planner::Names names = planner::names_provided_by(inner);
  Needs carried = needs;
  for (const sql::AliasId alias : names.aliases) carried.insert(Reference::found(alias));
  Scratch gathered(out_, "matches");
  out_.add(loop::Reset{gathered.id()});
  const Expr missed = out_.mutable_variable("missed", loop::boolean(true));
  matches([&] {
    gathered.carry(expressions_, gathered.append(), carried, names);
    out_.assign(missed, loop::boolean(false));
  });
  out_.when(missed, [&] { gathered.carry_nothing(gathered.append()); });
  const loop::RowId row = gathered.new_row("match");
  out_.repeat(loop::AllRows{row}, [&] {
    gathered.restore(row);
    consume();
  });
}

JoinKey Joins::join_key(const std::vector<sql::Expr>& exprs) {
  JoinKey key{.present = loop::boolean(true), .usable = loop::boolean(true)};
  for (const sql::Expr& expr : exprs) {
    Value value = expressions_.value(expr);
    for (Expr& leaf : value.leaves) {
      leaf = out_.bind(leaf, "key");
      if (loop::is_float(leaf->kind)) key.usable = loop::both(key.usable, compare(Op::equal, leaf, leaf));
    }
    key.present = loop::both(key.present, value.present());
    for (const Expr& part : out_.key_of(value.without_null())) key.parts.push_back(part);
  }
  key.usable = loop::both(key.present, key.usable);
  return key;
}

void Joins::hash_rows(Scratch& table, const Plan& build, const std::vector<sql::Expr>& keys,
                      const Needs& needs) {
  out_.add(loop::Reset{table.id()});
  pipelines_.produce(build, with(needs, keys), [&] {
    const JoinKey key = join_key(keys);
    out_.when(key.usable, [&] {
      table.carry(expressions_, table.append_keyed(key.parts), needs, planner::names_provided_by(build));
    });
  });
}

void Joins::add(const planner::HashJoin& node, const Plan& plan, const Needs& needs, const Body& consume) {
  const Plan& build = plan.children[1];
  const Needs paired = with(needs, node.conditions);
  Scratch table(out_, "hashed");
  const auto hash = [&] {
    hash_rows(table, build, node.build_keys, paired);
    if (node.left) return loop::boolean(false);
    return loop::negation(loop::leaf(Op::found, Kind::boolean, table.find_position(loop::int64(0))));
  };
  const auto matches = [&](const Body& matched) {
    const JoinKey key = join_key(node.probe_keys);
    out_.when(key.usable, [&] {
      table.each_match(key.parts, [&](loop::RowId row) {
        table.restore(row);
        pipelines_.filter(node.conditions, matched);
      });
    });
  };
  build_and_probe(node.building, hash, [&](const Body& prepare) {
    pipelines_.produce(plan.children[0], with(paired, node.probe_keys), [&] {
      prepare();
      node.left ? keep_misses(build, needs, matches, consume) : matches(consume);
    });
  });
}

void Joins::add(const planner::HashedLookup& node, const planner::Plan& plan, const Needs& needs,
                const Body& consume) {
  const planner::Plan& build = plan.children[0];
  Scratch table(out_, "hashed");
  const Expr is_built = pipelines_.prelude().variable("is_built", loop::boolean(false));
  out_.when(loop::negation(is_built), [&] {
    out_.assign(is_built, loop::boolean(true));
    hash_rows(table, build, node.build_keys, needs);
  });
  const JoinKey key = join_key(node.probe_keys);
  out_.when(key.usable, [&] {
    table.each_match(key.parts, [&](loop::RowId row) {
      table.restore(row);
      consume();
    });
  });
}

void Joins::add(const planner::OuterJoin& node, const Plan& plan, const Needs& needs, const Body& consume) {
  const planner::HashJoin& join = node.join;
  const planner::Names probed = planner::names_provided_by(plan.children[0]);
  const planner::Names built = planner::names_provided_by(plan.children[1]);
  const Needs paired = with(needs, join.conditions);
  Needs carried = needs;
  for (const Reference& need : needs) {
    if (need.is_of_alias()) carried.insert(Reference::found(need.owner));
  }

  // A key that can match nothing is kept too, so its last part says whether it can.
  Scratch table(out_, "hashed");
  const std::uint32_t is_matched = table.add_field("is_matched", Kind::boolean);
  out_.add(loop::Reset{table.id()});
  pipelines_.produce(plan.children[1], with(paired, join.build_keys), [&] {
    JoinKey key = join_key(join.build_keys);
    key.parts.push_back(out_.bind(key.usable, "usable"));
    const loop::RowId row = table.append_keyed(key.parts);
    table.set(row, is_matched, loop::boolean(false));
    table.carry(expressions_, row, paired, built);
  });

  Scratch pairs(out_, "pairs");
  const auto add_alone = [&](const planner::Names& side) {
    const loop::RowId pair = pairs.append();
    pairs.carry_nothing(pair);
    pairs.carry(expressions_, pair, carried, side);
  };
  out_.add(loop::Reset{pairs.id()});
  pipelines_.produce(plan.children[0], with(paired, join.probe_keys), [&] {
    JoinKey key = join_key(join.probe_keys);
    key.parts.push_back(loop::boolean(true));
    const Expr missed = out_.mutable_variable("missed", loop::boolean(true));
    out_.when(key.usable, [&] {
      table.each_match(key.parts, [&](loop::RowId row) {
        table.restore(row);
        pipelines_.filter(join.conditions, [&] {
          const loop::RowId pair = pairs.append();
          pairs.carry(expressions_, pair, carried, probed);
          pairs.carry(expressions_, pair, carried, built);
          table.set(row, is_matched, loop::boolean(true));
          out_.assign(missed, loop::boolean(false));
        });
      });
    });
    if (join.left) out_.when(missed, [&] { add_alone(probed); });
  });
  const loop::RowId row = table.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    table.restore(row);
    out_.when(loop::negation(table.get(row, is_matched)), [&] { add_alone(built); });
  });

  const loop::RowId pair = pairs.new_row("pair");
  out_.repeat(loop::AllRows{pair}, [&] {
    pairs.restore(pair);
    consume();
  });
}

}  // namespace tidepool::lower
