// Binds the stages of a query.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

enum class Outputs : std::uint8_t { none, all };

/// A whole pipeline, in a scope of its own within the binder's. `span` is blamed if it is empty.
std::optional<Pipeline> bind_pipeline(Binder& binder, std::span<const syntax::Step> steps, Span span,
                                      Outputs outputs);

/// While it lives, the binder's scope is that of the stages bound so far, so effects can follow them.
class PipelineBinder {
 public:
  explicit PipelineBinder(Binder& binder);

  void bind_stages(std::span<const syntax::Step> steps);
  /// Gives the pipeline one output for each name in scope.
  void bind_outputs(Span span);
  /// Empty if any part had an error.
  std::optional<Pipeline> take();

 private:
  /// An item of `select`, `derive`, `aggregate` or a group's keys, with the names that it will go by.
  struct NamedValue {
    Field field;
    Span span;
  };
  using NamedValues = std::vector<NamedValue>;

  void bind_stage(const syntax::From& from, const syntax::Step& step);
  void bind_stage(const syntax::Join& join, const syntax::Step& step);
  void bind_stage(const syntax::Filter& filter, const syntax::Step&);
  void bind_stage(const syntax::Derive& derive, const syntax::Step&);
  void bind_stage(const syntax::Let& let, const syntax::Step&);
  void bind_stage(const syntax::Select& select, const syntax::Step&);
  void bind_stage(const syntax::Aggregate& aggregate, const syntax::Step&);
  void bind_stage(const syntax::Group& group, const syntax::Step& step);
  void bind_stage(const syntax::Sort& sort, const syntax::Step&);
  void bind_stage(const syntax::Skip& skip, const syntax::Step&);
  void bind_stage(const syntax::Take& take, const syntax::Step&);
  void bind_stage(const syntax::Distinct&, const syntax::Step& step);
  template <class Other>
  void bind_stage(const Other&, const syntax::Step& step);

  Bound bind_join_predicate(const syntax::Join& join, Bound key, std::optional<AliasId> alias);
  void derive_value(const syntax::Name& name, const syntax::Expr& value);
  void bind_aggregation(NamedValues keys, const syntax::Items& items);
  void bind_slice_per_group(NamedValues keys, const syntax::Steps& body);
  std::vector<SortKey> bind_sort_keys(const syntax::Sort& sort);
  Bound bind_count(const syntax::Expr& count);

  NamedValues bind_items(const syntax::Items& items);
  /// Gives each value a variable, and leaves a read of that in its place.
  std::vector<Definition> define(std::span<NamedValue> values);
  void add_to(Scope& scope, const NamedValues& values);
  /// Starts a scope in which none of the pipeline's names so far is left.
  void replace_scope(const NamedValues& values);
  template <class T>
  bool succeeded(const std::optional<T>& part) {
    failed_ |= !part;
    return part.has_value();
  }

  Binder& binder_;
  Environment& environment_;
  Scope scope_;
  Override<Scope*> entered_;
  Override<Aggregation*> no_aggregates_;
  Override<bool> no_hidden_;
  Pipeline pipeline_;
  std::size_t errors_before_;
  std::size_t stages_seen_ = 0;
  std::size_t sources_ = 0;
  bool failed_ = false;
};

}  // namespace tidepool::sql
