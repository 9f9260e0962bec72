// Scans, look-ups, and walks of indexes and grids as loops.
#include "src/compiler/lower/plans/access_paths.h"

#include <limits>
#include <utility>

#include "planner/logical/predicates.h"
#include "src/compiler/lower/values/lists.h"
#include "src/compiler/lower/values/sorted_keys.h"
#include "tidepool/detail/concat.h"

namespace tidepool::lower {

using planner::Plan;
using planner::Reference;

void AccessPaths::add(const planner::Scan& node, const Body& consume) {
  const loop::RowId row = expressions_.open_row(node.alias);
  const bool is_striped = pipelines_.takes_stripe();
  switch (expressions_.table_of(node.alias).kind) {
    case TableKind::singleton: return consume();
    case TableKind::ephemeral:
      return out_.repeat(loop::Chunks{.rows = {row}, .is_striped = is_striped}, consume,
                         pipelines_.is_driving());
    default:
      return out_.repeat(loop::AllRows{row, hints(node.pushed), node.descending, is_striped}, consume,
                         pipelines_.is_driving());
  }
}

void AccessPaths::add_aligned(const Plan& plan, const Body& consume) {
  loop::Chunks chunks{.is_striped = pipelines_.takes_stripe()};
  // A child's meter counts the entities that are left after its filters. It never ends, as it does not see
  // all its rows.
  const auto mark = [&](const Plan& child, loop::Mark::Event event) {
    if (child.meter) pipelines_.metering().note(event, *child.meter);
  };
  for (const Plan& child : plan.children) {
    chunks.rows.push_back(expressions_.open_row(std::get<planner::Scan>(child.node).alias));
    mark(child, loop::Mark::Event::start);
  }
  const std::function<void(std::size_t)> filter_from = [&](std::size_t position) {
    if (position == plan.children.size()) return consume();
    pipelines_.filter(plan.children[position].filters, [&] {
      mark(plan.children[position], loop::Mark::Event::row);
      filter_from(position + 1);
    });
  };
  out_.repeat(
      std::move(chunks), [&] { filter_from(0); }, pipelines_.is_driving());
}

void AccessPaths::add(const sql::GenerateSource& node, const Body& consume) {
  if (node.element) {
    const Value list = out_.bind(expressions_.value(node.count), "list");
    const auto visit = [&](const Expr& position, const Value& element) {
      expressions_.define(node.variable,
                          Value::scalar({.kind = TypeKind::int32}, loop::convert(position, Kind::int32)));
      expressions_.define(*node.element, element);
      consume();
    };
    return Lists(out_, list.type)
        .each(out_.bind(out_.canonical(list).back(), "list"), visit, pipelines_.is_driving());
  }
  const Expr count = expressions_.count(node.count);
  out_.fail_if(compare(Op::greater, count, loop::int64(INT32_MAX)), Code::overflow,
               detail::concat("`generate` counts in an int, so it gives at most ", INT32_MAX, " rows"));
  const loop::VariableId counter =
      out_.new_variable(expressions_.name_of(Reference::variable(node.variable)), Kind::int32);
  out_.repeat(
      loop::Counter{counter, count},
      [&] {
        expressions_.define(node.variable, Value::scalar({.kind = TypeKind::int32}, out_.read(counter)));
        consume();
      },
      pipelines_.is_driving());
}

Expr AccessPaths::find(sql::AliasId alias, const Value& key) {
  loop::Find find{.by = loop::Find::By::handle, .key = key.bare()};
  Expr usable = loop::boolean(true);
  if (expressions_.table_of(alias).kind == TableKind::persistent) {
    find = {.key = loop::convert(key.bare(), Kind::int64)};
    usable = out_.bind(key.present(), "present");
  } else if (key.type.kind != TypeKind::handle) {
    // No entity has the id 0, so a null key and one past the range of ids become that.
    Expr id = out_.canonical(key).back();
    if (id->op == Op::convert && id->operands[0]->kind == Kind::int32) id = id->operands[0];
    if (loop::size_of(id->kind) == 8) {
      id = out_.bind(loop::convert(id, Kind::uint64), "id");
      id = loop::select(compare(Op::less_equal, id, loop::integer(Kind::uint64, INT32_MAX)), id,
                        loop::zero(Kind::uint64));
    }
    find = {.key = loop::convert(id, Kind::int32)};
  }
  find.row = expressions_.open_row(alias);
  out_.add(find);
  return loop::both(usable, loop::leaf(Op::found, Kind::boolean, find.row));
}

void AccessPaths::add(const planner::DirectLookup& node, const Body& consume) {
  const Expr found = find(node.alias, expressions_.value(node.key));
  out_.when(found, consume);
}

void AccessPaths::look_up_or_miss(const Plan& plan) {
  const auto& lookup = std::get<planner::DirectLookup>(plan.node);
  Expr found = find(lookup.alias, expressions_.value(lookup.key));
  if (!plan.filters.empty()) {
    const Expr matched = out_.mutable_variable("matched", loop::boolean(false));
    out_.when(found,
              [&] { pipelines_.filter(plan.filters, [&] { out_.assign(matched, loop::boolean(true)); }); });
    found = matched;
  }
  if (plan.meter)
    pipelines_.metering().around(
        plan.meter, [&](const Body& each) { out_.when(found, each); }, [] {});
  expressions_.set_found(lookup.alias,
                         out_.bind(found, expressions_.name_of(Reference::found(lookup.alias))));
}

Expr AccessPaths::key_part(const Value& value) {
  const Kind kind = value.bare()->kind;
  if (kind == Kind::text) return out_.bind(value.bare(), "key");
  const Kind widest = loop::is_float(kind) ? Kind::float64 : kind == Kind::uint64 ? kind : Kind::int64;
  return out_.bind(loop::convert(value.bare(), widest), "key");
}

void AccessPaths::add(const planner::IndexAccess& node, const Body& consume) {
  if (!node.as_scanned) return walk_keys(node, consume);
  in_id_order(
      node.alias, [&](const Body& each) { walk_keys(node, each); }, consume);
}

void AccessPaths::add(const planner::BoxAccess& node, const Body& consume) {
  constexpr double kOpen = std::numeric_limits<double>::infinity();
  loop::BoxRows rows{.grid = node.grid,
                     .ids = Scratch(out_, "nearby").id(),
                     .in_id_order = node.in_id_order,
                     .is_frozen = node.old};
  Expr usable = loop::boolean(true);
  const auto side = [&](const std::optional<sql::Expr>& bound, double otherwise) {
    if (!bound) return loop::real(Kind::float32, otherwise);
    const Value value = expressions_.value(*bound);
    usable = loop::both(usable, value.present());
    return loop::convert(value.bare(), Kind::float32);
  };
  for (std::size_t axis = 0; axis < node.low.size(); ++axis) {
    rows.low.push_back(side(node.low[axis], -kOpen));
    rows.high.push_back(side(node.high[axis], kOpen));
  }
  out_.when(usable, [&] {
    rows.row = expressions_.open_row(node.alias);
    out_.repeat(rows, consume);
  });
}

void AccessPaths::walk_keys(const planner::IndexAccess& node, const Body& consume) {
  const TableInfo& table = expressions_.table_of(node.alias);
  if (table.indexes[node.index].kind == IndexKind::bucketed && !node.is_probe(table))
    return walk_buckets(node, consume);
  loop::IndexRows rows{.index = node.index, .descending = node.descending, .hints = hints(node.pushed)};
  Expr usable = loop::boolean(true);
  const auto part = [&](const sql::Expr& expr) {
    const Value value = expressions_.value(expr);
    usable = loop::both(usable, value.present());
    return key_part(value);
  };
  for (const sql::Expr& key : node.equal) rows.equal.push_back(part(key));
  if (node.lower) rows.lower = loop::IndexRows::Bound{part(node.lower->value), node.lower->inclusive};
  if (node.upper) rows.upper = loop::IndexRows::Bound{part(node.upper->value), node.upper->inclusive};
  out_.when(usable, [&] {
    if (node.any_of.empty()) return probe(node, rows, consume);
    each_listed(node.any_of, [&](const Expr& key) {
      rows.equal.push_back(key);
      probe(node, rows, consume);
    });
  });
}

// A null value passes no row, so whichever rows its hint lets through are dropped anyway.
std::vector<loop::Hint> AccessPaths::hints(const std::vector<planner::PushedTest>& tests) {
  std::vector<loop::Hint> result;
  result.reserve(tests.size());
  for (const planner::PushedTest& test : tests) {
    result.push_back({test.column, comparison_of(test.operation), key_part(expressions_.value(test.value))});
  }
  return result;
}

void AccessPaths::walk_index(sql::AliasId alias, loop::IndexRows rows, const Body& body) {
  out_.splice(out_.capture([&] {
    rows.row = expressions_.open_row(alias);
    out_.repeat(rows, body, pipelines_.is_driving());
  }));
}

void AccessPaths::walk_buckets(const planner::IndexAccess& node, const Body& consume) {
  const std::int64_t buckets = expressions_.table_of(node.alias).indexes[node.index].buckets;
  const loop::VariableId step = out_.new_variable("bucket", Kind::int32);
  out_.repeat(loop::Counter{step, loop::int64(buckets)}, [&] {
    Expr key = loop::convert(out_.read(step), Kind::int64);
    if (node.descending) key = loop::apply(Op::subtract, {loop::int64(buckets - 1), key});
    walk_index(node.alias, {.index = node.index, .equal = {key}}, consume);
  });
}

void AccessPaths::probe(const planner::IndexAccess& node, const loop::IndexRows& rows, const Body& consume) {
  if (!node.in_id_order) return walk_index(node.alias, rows, consume);
  in_id_order(
      node.alias, [&](const Body& each) { walk_index(node.alias, rows, each); }, consume);
}

void AccessPaths::in_id_order(sql::AliasId alias, const std::function<void(const Body&)>& rows,
                              const Body& consume, bool may_repeat) {
  const Reference id{Reference::Kind::column, alias, *expressions_.table_of(alias).id_column};
  Scratch ids(out_, "ids");
  const std::uint32_t field = ids.add_field("id", Kind::int64);
  out_.add(loop::Reset{ids.id()});
  rows([&] {
    const loop::RowId row = ids.new_row("entry");
    out_.add(loop::Append{row});
    ids.set(row, field, loop::convert(expressions_.read(id).bare(), Kind::int64));
  });
  out_.add(loop::Sort{ids.id(), {{field}}});
  const loop::RowId row = ids.new_row("entry");
  const Expr is_first = may_repeat ? out_.mutable_variable("is_first", loop::boolean(true)) : nullptr;
  const Expr last = may_repeat ? out_.mutable_variable("last", loop::int64(0)) : nullptr;
  out_.repeat(loop::AllRows{row}, [&] {
    const Expr next = ids.get(row, field);
    const Body visit = [&] {
      out_.when(find(alias, Value::scalar({.kind = TypeKind::int64}, next)), consume);
    };
    if (!may_repeat) return visit();
    out_.when(loop::either(is_first, compare(Op::not_equal, next, last)), [&] {
      out_.assign(is_first, loop::boolean(false));
      out_.assign(last, next);
      visit();
    });
  });
}

void AccessPaths::add(const planner::ProbeUnion& node, const Plan& plan, const Body& consume) {
  const Reference id{Reference::Kind::column, node.alias, *expressions_.table_of(node.alias).id_column};
  const auto each_arm = [&](const Body& each) {
    for (const Plan& arm : plan.children) pipelines_.produce(arm, {id}, each);
  };
  in_id_order(node.alias, each_arm, consume, true);
}

// The ids go through a list, so that the consumer's code appears once.
void AccessPaths::add(const planner::IdRange& node, const Body& consume) {
  const Type type{.kind = TypeKind::int64};
  const Value low = out_.bind(expressions_.value(node.low), "low");
  const Value high = out_.bind(expressions_.value(node.high), "high");
  const Expr width = out_.bind(loop::apply(Op::subtract, {high.bare(), low.bare()}), "width");
  Scratch ids(out_, "ids");
  const std::uint32_t field = ids.add_field("id", Kind::int64);
  const auto count_up = [&] {
    const loop::VariableId step = out_.new_variable("step", Kind::int32);
    out_.repeat(loop::Counter{step, increment(width)}, [&] {
      ids.set(ids.append(), field,
              loop::apply(Op::add, {low.bare(), loop::convert(out_.read(step), Kind::int64)}));
    });
  };
  const auto scan = [&] {
    add(planner::Scan{node.alias}, [&] {
      const Reference column{Reference::Kind::column, node.alias,
                             *expressions_.table_of(node.alias).id_column};
      const Expr id = out_.bind(loop::convert(expressions_.read(column).bare(), Kind::int64), "id");
      out_.when(loop::both(compare(Op::less_equal, low.bare(), id), compare(Op::less_equal, id, high.bare())),
                [&] { ids.set(ids.append(), field, id); });
    });
  };
  out_.when(
      loop::all_hold({low.present(), high.present(), compare(Op::less_equal, low.bare(), high.bare())}), [&] {
        out_.add(loop::Reset{ids.id()});
        out_.when(compare(Op::less, loop::convert(width, Kind::uint64),
                          loop::convert(expressions_.size_of(node.alias), Kind::uint64)),
                  count_up, scan);
        const loop::RowId row = ids.new_row("entry");
        out_.repeat(loop::AllRows{row},
                    [&] { out_.when(find(node.alias, Value::scalar(type, ids.get(row, field))), consume); });
      });
}

// One loop over the list, so that the consumer's code appears once.
void AccessPaths::each_listed(const std::vector<sql::Expr>& list,
                              const std::function<void(const Expr&)>& body) {
  if (planner::is_key_pipeline(list[0])) {
    const sql::Pipeline& pipeline = *std::get<sql::Subquery>(list[0].node).pipeline;
    Scratch keys(out_, "keys");
    std::uint32_t field = 0;
    out_.add(loop::Reset{keys.id()});
    pipelines_.produce(
        plans_.pipelines.at(&pipeline), plans_.definitions.reads(pipeline.outputs[0].value), [&] {
          const Value value = expressions_.value(pipeline.outputs[0].value);
          out_.when(value.present(), [&] {
            const Expr key = key_part(value);
            keys.find_or_append(out_.key_of(Value::scalar(loop::type_of(key->kind), key)),
                                [&](loop::RowId row) { field = keys.store_new(row, "value", {key})[0]; });
          });
        });
    const loop::RowId row = keys.new_row("entry");
    return out_.repeat(loop::AllRows{row}, [&] { body(out_.bind(keys.get(row, field), "key")); });
  }
  if (list[0].type.is_list()) {
    const Value value = out_.bind(expressions_.value(list[0]), "list");
    Scratch seen(out_, "seen");
    out_.add(loop::Reset{seen.id()});
    return out_.when(value.present(), [&] {
      Lists(out_, value.type).each(value.bare(), [&](const Expr& /*position*/, const Value& element) {
        const Expr key = key_part(element);
        const Expr is_new = out_.mutable_variable("is_new", loop::boolean(false));
        seen.find_or_append({key}, [&](loop::RowId /*row*/) { out_.assign(is_new, loop::boolean(true)); });
        out_.when(is_new, [&] { body(key); });
      });
    });
  }
  if (planner::is_long_constant_list(list)) {
    const SortedKeys sorted(out_, list);
    const loop::VariableId step = out_.new_variable("listed", Kind::int32);
    return out_.repeat(loop::Counter{step, loop::int64(sorted.size())},
                       [&] { body(sorted.at(loop::convert(out_.read(step), Kind::int64))); });
  }
  std::vector<Expr> keys;
  std::vector<Expr> wanted;
  for (const sql::Expr& item : list) {
    const Value value = expressions_.value(item);
    const Expr key = key_part(value);
    Expr is_new = value.present();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      is_new = loop::both(is_new, loop::negation(loop::both(wanted[i], compare(Op::equal, keys[i], key))));
    }
    keys.push_back(key);
    wanted.push_back(out_.bind(is_new, "is_new"));
  }
  const loop::VariableId step = out_.new_variable("listed", Kind::int32);
  const auto pick = [&](const std::vector<Expr>& items) {
    Expr picked = items.back();
    for (auto i = std::ssize(items) - 1; i-- > 0;) {
      picked =
          loop::select(compare(Op::equal, out_.read(step), loop::integer(Kind::int32, i)), items[i], picked);
    }
    return picked;
  };
  out_.repeat(loop::Counter{step, loop::int64(std::ssize(keys))},
              [&] { out_.when(pick(wanted), [&] { body(out_.bind(pick(keys), "key")); }); });
}

void AccessPaths::add(const planner::ListedLookup& node, const Body& consume) {
  each_listed(node.ids, [&](const Expr& id) {
    out_.when(find(node.alias, Value::scalar({.kind = TypeKind::int64}, id)), consume);
  });
}

}  // namespace tidepool::lower
