// Fields, keys and hashes of scratch rows.
#include "src/compiler/lower/values/buffers.h"

#include <cassert>

namespace tidepool::lower {
namespace {

// Without `binds`, it is computed only where it is used.
Expr hash_of(Builder& out, const std::vector<Expr>& key, bool binds = true) {
  Expr hash = loop::zero(Kind::uint64);
  for (const Expr& part : key) {
    const Expr bits = part->kind == Kind::text ? loop::apply(Op::hash_text, Kind::uint64, {part})
                                               : loop::convert(part, Kind::uint64);
    hash = loop::apply(Op::hash_mix, {hash, bits});
    if (binds) hash = out.bind(hash, "hash");
  }
  return hash;
}

}  // namespace

Scratch::Scratch(Builder& out, std::string name, Use use)
    : out_(out), id_(static_cast<loop::BufferId>(out.program().buffers.size())) {
  out.program().buffers.push_back({.name = std::move(name), .use = use});
}

Scratch::Scratch(Builder& out, std::string name, const Scratch& other) : Scratch(out, std::move(name)) {
  out.program().buffers[id_].fields = other.out_.program().buffers[other.id_].fields;
  carried_ = other.carried_;
}

void Scratch::use_as(Use use) const {
  Use& own = out_.program().buffers[id_].use;
  assert(own == Use::list || own == use);
  own = use;
}

loop::RowId Scratch::new_row(std::string name) const {
  return out_.new_row({std::move(name), loop::Row::Of::buffer, id_});
}

std::uint32_t Scratch::add_field(std::string name, Kind kind) {
  std::vector<loop::Variable>& fields = out_.program().buffers[id_].fields;
  fields.push_back({std::move(name), kind});
  return static_cast<std::uint32_t>(fields.size() - 1);
}

std::vector<std::uint32_t> Scratch::store_new(loop::RowId row, const std::string& name,
                                              const std::vector<Expr>& values) {
  std::vector<std::uint32_t> fields;
  for (const Expr& value : values) {
    fields.push_back(add_field(name, value->kind));
    set(row, fields.back(), value);
  }
  return fields;
}

loop::Cell Scratch::cell(std::uint32_t field) const {
  return {.column = field, .type = loop::type_of(out_.program().buffers[id_].fields[field].kind)};
}

Expr Scratch::get(loop::RowId row, std::uint32_t field) const { return loop::load(row, cell(field)); }

void Scratch::set(loop::RowId row, std::uint32_t field, Expr value) const {
  out_.add(loop::Store{row, cell(field), out_.lasting(std::move(value))});
}

void Scratch::carry(Expressions& expressions, loop::RowId row, const planner::References& needs,
                    const planner::Names& names) {
  planner::References carried;
  for (const planner::Reference& need : needs) {
    if (!names.provide(need)) continue;
    carried.insert(need);
    if (need.is_of_alias() && !loop::is_true(expressions.found(need.owner))) {
      carried.insert(planner::Reference::found(need.owner));
    }
  }
  for (const planner::Reference& reference : carried) {
    const Value value = expressions.read(reference);
    if (const auto known = carried_.find(reference); known != carried_.end()) {
      for (std::size_t i = 0; i < value.leaves.size(); ++i)
        set(row, known->second.fields[i], value.leaves[i]);
    } else {
      carried_[reference] = {value.type, store_new(row, expressions.name_of(reference), value.leaves)};
    }
  }
}

void Scratch::carry_nothing(loop::RowId row) const {
  for (const auto& [reference, item] : carried_) {
    const Value zeros = out_.zero(item.type);
    for (std::size_t i = 0; i < item.fields.size(); ++i) set(row, item.fields[i], zeros.leaves[i]);
  }
}

void Scratch::restore(loop::RowId row) const {
  for (const auto& [reference, item] : carried_)
    out_.scope().values.insert_or_assign(reference, get(row, item.type, item.fields));
}

loop::RowId Scratch::append() const {
  const loop::RowId row = new_row("entry");
  out_.add(loop::Append{row});
  return row;
}

Value Scratch::get(loop::RowId row, const Type& type, const std::vector<std::uint32_t>& fields) const {
  Value value{type};
  for (const std::uint32_t field : fields) value.leaves.push_back(get(row, field));
  return value;
}

Expr Scratch::has_key(loop::RowId row, const std::vector<Expr>& key) const {
  std::vector<Expr> stored;
  stored.reserve(key_fields_.size());
  for (const std::uint32_t field : key_fields_) stored.push_back(get(row, field));
  return all_equal(stored, key);
}

loop::RowId Scratch::find_or_append(const std::vector<Expr>& key,
                                    const std::function<void(loop::RowId)>& initialise, Expr place) {
  use_as(Use::hash_table);
  const loop::RowId row = new_row("entry");
  const Expr hash = hash_of(out_, key, !place);
  loop::Block first_time = out_.capture([&] {
    for (std::size_t i = 0; i < key.size(); ++i) {
      if (i == key_fields_.size()) key_fields_.push_back(add_field("key", key[i]->kind));
      set(row, key_fields_[i], key[i]);
    }
    initialise(row);
  });
  out_.add(loop::FindOrAppend{row, hash, has_key(row, key), std::move(first_time), std::move(place)});
  return row;
}

void Scratch::each_match(const std::vector<Expr>& key, const std::function<void(loop::RowId)>& body) const {
  use_as(Use::hash_table);
  const loop::RowId row = new_row("match");
  out_.repeat(loop::HashedRows{row, hash_of(out_, key)},
              [&] { out_.when(has_key(row, key), [&] { body(row); }); });
}

loop::RowId Scratch::append_keyed(const std::vector<Expr>& key) {
  use_as(Use::hash_table);
  const loop::RowId row = new_row("entry");
  out_.add(loop::Append{row, loop::Append::As::hashed, hash_of(out_, key)});
  key_fields_ = store_new(row, "key", key);
  return row;
}

loop::RowId Scratch::find_position(Expr position) const {
  const loop::RowId row = new_row("other");
  out_.add(loop::Find{row, loop::Find::By::position, std::move(position)});
  return row;
}

void Scratch::add_member(const Expr& value) const {
  use_as(Use::integer_set);
  out_.add(loop::Append{new_row("added"), loop::Append::As::member, loop::convert(value, Kind::int64)});
}

Expr Scratch::has_member(const Expr& value) const {
  use_as(Use::integer_set);
  return loop::is_member(id_, value);
}

RunKey::RunKey(Builder& out, Expressions& expressions, std::vector<sql::Expr> keys)
    : out_(out), expressions_(expressions), keys_(std::move(keys)) {
  for (const sql::Expr& key : keys_) {
    for (const Expr& part : out.key_of(out.zero(key.type)))
      previous_.push_back(out.mutable_variable("previous", part));
  }
}

Expr RunKey::changes() {
  std::vector<Expr> current;
  for (const sql::Expr& key : keys_) {
    for (const Expr& part : out_.key_of(expressions_.value(key))) current.push_back(part);
  }
  Expr changed = out_.bind(loop::negation(all_equal(current, previous_)), "changed");
  out_.when(changed, [&] {
    for (std::size_t i = 0; i < current.size(); ++i) out_.assign(previous_[i], out_.lasting(current[i]));
  });
  return changed;
}

Expr precedes(const std::vector<Expr>& first, const std::vector<Expr>& second,
              const std::vector<bool>& descending) {
  Expr before;
  for (std::size_t i = first.size(); i-- > 0;) {
    const Expr here = compare(descending[i] ? Op::greater : Op::less, first[i], second[i]);
    before = before ? loop::select(compare(Op::not_equal, first[i], second[i]), here, before) : here;
  }
  return before ? before : loop::boolean(false);
}

Expr all_equal(const std::vector<Expr>& first, const std::vector<Expr>& second) {
  std::vector<Expr> parts;
  for (std::size_t i = 0; i < first.size(); ++i) parts.push_back(compare(Op::equal, first[i], second[i]));
  return reduce(parts, loop::both, loop::boolean(true));
}

}  // namespace tidepool::lower
