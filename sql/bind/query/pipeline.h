// Binds the stages of a query.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

enum class Outputs : std::uint8_t { none, all };

/// A whole pipeline, in a scope of its own within the binder's. `span` is blamed if it is empty.
std::optional<Pipeline> bind_pipeline(Binder& binder, std::span<const syntax::Step> steps, Span span,
                                      Outputs outputs);

/// Whether it gives exactly one, whatever the tables hold.
bool gives_one_row(const Pipeline& pipeline);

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
  void bind_stage(const syntax::Pick& pick, const syntax::Step& step);
  void bind_stage(const syntax::Distinct&, const syntax::Step& step);
  void bind_stage(const syntax::Combine&, const syntax::Step& step);
  void bind_stage(const syntax::Loop& loop, const syntax::Step& step);
  template <class Other>
  void bind_stage(const Other&, const syntax::Step& step);

  /// From the position of a field on the left to that of its namesake on the right.
  using SharedColumns = std::map<std::size_t, std::size_t>;
  /// After a right or full join, the bare name of a shared column is that of whichever side is there.
  void merge_shared_columns(const syntax::Join& join, const SharedColumns& shared, Span span);
  /// For USING or NATURAL. The joined source's fields start at `first`. It gives nothing if there are none.
  Bound bind_shared_columns(const syntax::Join& join, std::size_t first, Span span, SharedColumns& shared);
  Bound bind_join_predicate(const syntax::Join& join, Bound key, std::optional<AliasId> alias);
  /// Lets the first `fields` fields and `rows` rows in scope be missing, as after a right or full join.
  std::vector<Definition> allow_missing(std::size_t fields, std::size_t rows, Span span);
  /// `steps` are set operations, one after another.
  void bind_set_operations(std::span<const syntax::Step> steps);
  /// Makes these the pipeline's rows so far, and their variables its names.
  void restart_from(std::optional<NestedSource> source, Span span);
  void derive_value(const syntax::Name& name, const syntax::Expr& value);
  void add_window(Window window);
  /// Makes the keys of a group cheap to read again, and puts them in scope.
  void name_keys(std::span<NamedValue> keys);
  void lead_with_keys(Span span);
  /// Adds a stage that orders each group and keeps all of it, until a count is given.
  SlicePerGroup& add_slice_per_group();
  /// Starts a scope that has only `values`, the first of which are the keys of the groups around.
  void regroup(const NamedValues& values);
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
  Override<Windows*> no_windows_;
  Override<std::span<const syntax::Item>> no_aliases_;
  /// The keys of the groups whose pipeline is being bound, outermost first.
  NamedValues group_keys_;
  /// The keys of the last `sort`, while they hold. In a group no stage has applied them until one needs to.
  std::vector<SortKey> order_;
  bool is_order_pending_ = false;
  /// The Window stage of the current `derive`, and the first variable that is defined after it.
  std::optional<std::pair<std::size_t, VariableId>> open_window_;
  Pipeline pipeline_;
  std::size_t errors_before_;
  std::size_t stages_seen_ = 0;
  std::size_t sources_ = 0;
  bool follows_skip_ = false;
  bool failed_ = false;
};

}  // namespace tidepool::sql
