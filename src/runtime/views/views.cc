// Builds each view's steps, and runs them from the sources up.
#include "src/runtime/views/views.h"

#include <algorithm>

#include "storage/persistent/stored_table.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

class Views::View {
 public:
  View(Views& owner, const ViewCode& code)
      : owner_(owner),
        world_(owner.world_),
        code_(code),
        table_(StoredTable::of(world_.saved(code.table))),
        rows_(world_.memory(), table_.shape(), *table_.resident()) {
    for (const ViewStep& step : code.steps) {
      if (step.kind == ViewStep::Kind::source) sources_.push_back(step.table);
    }
  }

  TableIndex index() const { return code_.table; }
  const std::vector<TableIndex>& sources() const { return sources_; }
  Subscription subscribe(Subscriber subscriber) {
    std::erase_if(subscribers_, has_ended);
    subscribers_.push_back({std::move(subscriber)});
    return subscribers_.back().subscription();
  }

  void update() {
    const auto has_changed = [&](TableIndex source) { return !owner_.dirty_rows_[source]->empty(); };
    if (std::none_of(sources_.begin(), sources_.end(), has_changed)) return;
    Status status = run_steps();
    if (!status) {
      parts_.clear();
      rows_.remove_all();
      status = {status.code(), concat("the view `", name(), "` failed: ", status.message())};
    }
    rows_.settle();
    // A fault that a source passes on is the cause of any here, and has had its line in the log.
    const Status* const inherited = source_fault();
    if (inherited != nullptr) {
      status = *inherited;
    } else if (status) {
      status = first_fault();
    }
    has_news_ = true;
    has_new_failure_ = !status && inherited == nullptr && table_.status().ok();
    if (DirtyRows* const own = owner_.dirty_rows_[code_.table].get()) {
      own->has_new_status = status.message() != table_.status().message();
      for (const StepRows::Change& change : rows_.changes()) own->add(rows_.id_at(change.home()));
    }
    table_.publish(std::move(status));
  }

  void announce() {
    if (!std::exchange(has_news_, false)) return;
    if (has_new_failure_)
      world_.log(LogLevel::error,
                 concat(table_.status().message(), " (its readers fail until that is mended)"));
    const SavedView view = table_.view();
    const auto row_at = [&](std::uint32_t slot) { return slot != kNoSlot ? view.at(slot) : RowRef(); };
    std::erase_if(subscribers_, has_ended);
    for (const Audience& subscriber : subscribers_) {
      for (const StepRows::Change& change : rows_.changes())
        subscriber(row_at(change.before), row_at(change.after));
    }
    rows_.forget();
  }

 private:
  struct Part {
    /// Both are null for the last step, which writes the view's own rows.
    std::unique_ptr<PrivateTable> table;
    std::unique_ptr<StepRows> rows;
    std::unique_ptr<IncrementalOperator> step;
  };

  using Audience = Listener<void(RowRef, RowRef)>;

  static bool has_ended(const Audience& subscriber) { return *subscriber.has_ended; }
  const std::string& name() const { return table_.shape().info.name; }

  const Status* source_fault() const {
    for (const TableIndex source : sources_) {
      const bool is_view = world_.catalog().tables[source].backing == Backing::view;
      if (is_view && !world_.saved(source).status()) return &world_.saved(source).status();
    }
    return nullptr;
  }

  // A later step may fault only because an earlier one left a row out, so the earliest is the one to mend.
  Status first_fault() const {
    for (const Part& part : parts_) {
      if (const std::optional<StepFaults::Fault> fault = part.step->faults().first()) {
        return {fault->cause.code(), concat("the view `", name(), "` fails on ",
                                            part.step->describe(fault->id), ": ", fault->cause.message())};
      }
    }
    return {};
  }

  std::vector<IndexInfo> indexes_on(std::size_t position) const {
    for (const ViewStep& reader : code_.steps) {
      for (const ViewStep::Input& input : reader.inputs) {
        if (input.step != position) continue;
        switch (reader.kind) {
          case ViewStep::Kind::top:
          case ViewStep::Kind::append: return {};
          case ViewStep::Kind::top_of_groups: return group_top_indexes(reader);
          case ViewStep::Kind::group: return group_indexes(reader);
          default: return join_indexes(input);
        }
      }
    }
    return {};
  }

  std::unique_ptr<IncrementalOperator> make_step(const ViewStep& code, StepRows& output) const {
    StepSetting setting{world_, code, {}, output};
    for (std::size_t side = 0; side < code.inputs.size(); ++side) {
      const Part& input = parts_[code.inputs[side].step];
      setting.inputs[side] = input.rows.get();
      setting.makers[side] = input.step.get();
    }
    switch (code.kind) {
      case ViewStep::Kind::source: return make_source_step(setting, *owner_.dirty_rows_[code.table]);
      case ViewStep::Kind::group: return make_group_step(setting);
      case ViewStep::Kind::top: return make_top_step(setting);
      case ViewStep::Kind::top_of_groups: return make_group_top_step(setting);
      case ViewStep::Kind::append: return make_append_step(setting);
      default: return make_join_step(setting);
    }
  }

  Status build_steps() {
    for (const ViewStep& code : code_.steps) {
      Part part;
      if (&code != &code_.steps.back()) {
        part.table = std::make_unique<PrivateTable>(world_.memory(), world_.catalog(), code.columns,
                                                    indexes_on(parts_.size()));
        part.rows = std::make_unique<StepRows>(world_.memory(), part.table->shape, part.table->rows);
      }
      part.step = make_step(code, part.rows ? *part.rows : rows_);
      parts_.push_back(std::move(part));
    }
    return {};
  }

  Status run_steps() {
    if (parts_.empty()) TIDEPOOL_TRY(build_steps());
    for (Part& part : parts_) {
      TIDEPOOL_TRY(part.step->update());
      if (part.rows) part.rows->settle();
    }
    for (Part& part : parts_) {
      if (part.rows) part.rows->forget();
    }
    return {};
  }

  Views& owner_;
  World& world_;
  const ViewCode& code_;
  StoredTable& table_;
  StepRows rows_;
  std::vector<TableIndex> sources_;
  /// Empty before the first update, and after running out of memory or a disk's error.
  std::vector<Part> parts_;
  std::vector<Audience> subscribers_;
  bool has_news_ = false;
  bool has_new_failure_ = false;
};

Views::Views(World& world) : world_(world), dirty_rows_(world.catalog().tables.size()) {
  for (const ViewCode& code : world.program().views) {
    for (const TableIndex source : views_.emplace_back(std::make_unique<View>(*this, code))->sources()) {
      if (dirty_rows_[source] != nullptr) continue;
      dirty_rows_[source] = std::make_unique<DirtyRows>(world.memory());
      dirty_rows_[source]->are_all = true;
      sources_.push_back(source);
      if (world.catalog().tables[source].kind != TableKind::ephemeral) continue;
      ephemeral_sources_.push_back(source);
      world.table(source).changes().serve_views();
    }
  }
  world.saved_store().set_listener(this);
  update();
}

Views::~Views() { world_.saved_store().set_listener(nullptr); }

Subscription Views::subscribe(TableIndex view, Subscriber subscriber) {
  const auto is_it = [&](const std::unique_ptr<View>& other) { return other->index() == view; };
  return (*std::find_if(views_.begin(), views_.end(), is_it))->subscribe(std::move(subscriber));
}

void Views::on_written(TableIndex table, std::int64_t id) {
  if (dirty_rows_[table] == nullptr) return;
  dirty_rows_[table]->add(id);
  has_dirty_rows_ = true;
}

void Views::on_transaction_ended() {
  if (has_dirty_rows_) update();
}

// A view that starts again reads all of its sources, so inside a transaction the changes wait.
void Views::follow_frame_state(bool was_replaced) {
  for (const TableIndex source : ephemeral_sources_) {
    DirtyRows& dirty_rows = *dirty_rows_[source];
    dirty_rows.are_all |= was_replaced;
    world_.table(source).changes().take_unviewed([&](std::uint32_t id) { dirty_rows.add(id); });
    has_dirty_rows_ |= !dirty_rows.empty();
  }
  if (has_dirty_rows_ && !world_.saved_store().in_transaction()) update();
}

void Views::update() {
  {
    const QueryScope reading(world_);
    for (const std::unique_ptr<View>& view : views_) view->update();
  }
  for (const TableIndex source : sources_) {
    dirty_rows_[source]->ids.clear();
    dirty_rows_[source]->are_all = false;
    dirty_rows_[source]->has_new_status = false;
  }
  has_dirty_rows_ = false;
  const Hold hold(world_);
  for (const std::unique_ptr<View>& view : views_) view->announce();
}

}  // namespace tidepool::detail
