// Finds names within one scope.
#include "sql/bind/scope.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "sql/parse/lexer.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

bool is_same(std::string_view a, std::string_view b, bool any_case) {
  return any_case ? equal_ignoring_case(a, b) : a == b;
}

}  // namespace

void Scope::add(Field field) {
  field.layer = layer_;
  positions_.emplace(fold_case(field.name), fields_.size());
  fields_.push_back(std::move(field));
}

void Scope::add(Row row) {
  row.layer = layer_;
  rows_.push_back(std::move(row));
}

void Scope::lead_with(std::vector<Field> leaders) {
  std::vector<bool> replaced(fields_.size());
  for (Field& leader : leaders) {
    leader.layer = layer_;
    for (const Field* field : find(leader.qualifier, leader.name, false)) {
      if (field->qualifier == leader.qualifier) replaced[field - fields_.data()] = true;
    }
  }
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (!replaced[i]) leaders.push_back(std::move(fields_[i]));
  }
  fields_ = std::move(leaders);
  index_fields();
}

void Scope::merge_into(std::size_t left, Field merged) {
  require_qualifier(left);
  merged.layer = layer_;
  fields_.insert(fields_.begin() + static_cast<std::ptrdiff_t>(left), std::move(merged));
  index_fields();
}

void Scope::index_fields() {
  positions_.clear();
  for (std::size_t i = 0; i < fields_.size(); ++i) positions_.emplace(fold_case(fields_[i].name), i);
}

std::vector<const Field*> Scope::find(std::string_view qualifier, std::string_view name, bool sees_hidden,
                                      bool any_case) const {
  const auto rank = [](const Field& field) {
    return std::tuple(field.layer, !field.is_column, field.qualifier.empty());
  };
  std::vector<const Field*> best;
  for (auto [at, end] = positions_.equal_range(fold_case(name)); at != end; ++at) {
    const Field& field = fields_[at->second];
    if ((field.layer != layer_ && !sees_hidden) || !is_same(field.name, name, any_case) ||
        (qualifier.empty() ? field.needs_qualifier : !is_same(field.qualifier, qualifier, any_case)))
      continue;
    if (!best.empty() && rank(field) > rank(*best.front())) best.clear();
    if (best.empty() || rank(field) == rank(*best.front())) best.push_back(&field);
  }
  // A frame table may have both `x` and `X`, which SQL can tell apart only by their exact spelling.
  const auto is_exact = [&](const Field* field) { return field->name == name; };
  const auto is_elsewhere = [&](const Field* field) { return field->qualifier != best.front()->qualifier; };
  if (std::ranges::any_of(best, is_exact) && std::ranges::none_of(best, is_elsewhere))
    std::erase_if(best, [&](const Field* field) { return !is_exact(field); });
  return best;
}

const Row* Scope::find_row(std::string_view name, bool sees_hidden, bool any_case) const {
  const auto found = std::find_if(rows_.rbegin(), rows_.rend(), [&](const Row& row) {
    return is_same(row.name, name, any_case) && (row.layer == layer_ || sees_hidden);
  });
  return found != rows_.rend() ? &*found : nullptr;
}

bool Scope::declares(std::string_view name) const {
  const std::vector<const Field*> found = find({}, name, false);
  return find_row(name, false) != nullptr || (!found.empty() && !found.front()->is_column);
}

bool Scope::has_broken_row() const {
  return std::any_of(rows_.begin(), rows_.end(), [](const Row& row) { return row.is_broken; });
}

std::vector<const Field*> Scope::visible_fields() const {
  std::vector<const Field*> visible;
  for (const Field& field : fields_) {
    if (field.layer == layer_ && !field.is_implicit) visible.push_back(&field);
  }
  return visible;
}

}  // namespace tidepool::sql
