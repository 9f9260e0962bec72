// Observers of tracked tables, and subscribers to views.
#include <algorithm>

#include "src/c/session.h"
#include "tidepool/detail/concat.h"

namespace tidepool::c {
namespace {

static_assert(static_cast<int>(NoticeKind::overflow) == TIDEPOOL_NOTICE_OVERFLOW);

Status keep_subscription(Session& session, const Subscription& subscription, std::uint32_t* number) {
  if (!subscription.ok()) return subscription;
  session.subscriptions.emplace(++session.last_subscription, subscription);
  if (number != nullptr) *number = session.last_subscription;
  return {};
}

Subscription add_observer(Session& session, const char* table, TidepoolNoticeFunction function,
                          void* context) {
  TIDEPOOL_TRY_VALUE(shape, session.shape(table, "add an observer", {TableKind::ephemeral}));
  if (!shape->info.removals)
    return Status(Code::invalid_argument,
                  detail::concat(table, " cannot be observed; give it `track: changes`"));
  detail::World& world = session.world;
  TIDEPOOL_TRY(world.may_restructure("add an observer"));
  const auto tell = [function, context](NoticeKind kind, detail::RawHandle entity) {
    const TidepoolHandle handle = to_c(entity);
    function(context, static_cast<TidepoolNotice>(kind), &handle);
  };
  return world.ephemeral().journal().add_observer(world.table(shape->index), tell,
                                                  world.options().journal_limit);
}

// A row of a view, gathered from its columns' arrays.
class ViewRowCopy {
 public:
  ViewRowCopy(const TableShape& shape, detail::RowRef row) {
    if (!row) return;
    words_.resize(shape.layout.record.size / sizeof(std::uint64_t) + 1);
    auto* const record = reinterpret_cast<std::byte*>(words_.data());
    for (ColumnIndex column = 0; column < shape.layout.columns.size(); ++column) {
      const detail::ColumnLayout& place = shape.layout.columns[column];
      std::copy_n(row.external_cell(column, place.stride), place.size, record + place.record_offset);
    }
    fields_ = shape.fields_of(record);
    row_ = {shape.info.name.c_str(), fields_.data(), fields_.size()};
  }
  ViewRowCopy(const ViewRowCopy&) = delete;
  ViewRowCopy& operator=(const ViewRowCopy&) = delete;

  const TidepoolRow* get() const { return row_.table != nullptr ? &row_ : nullptr; }

 private:
  Few<std::uint64_t> words_;
  Few<TidepoolField> fields_;
  TidepoolRow row_{};
};

Subscription add_subscriber(Session& session, const char* view, TidepoolDeltaFunction function,
                            void* context) {
  if (view == nullptr) return null_argument("view");
  TIDEPOOL_TRY_VALUE(found, session.shape(view, "subscribe",
                                          {TableKind::persistent, TableKind::ephemeral, TableKind::event,
                                           TableKind::singleton}));
  if (found->info.backing != Backing::view)
    return Status(Code::invalid_argument,
                  detail::concat(view, " is a table; declare a `view` of it to subscribe to"));
  // A copy, because the function may close the handle while it has the rows.
  const auto tell = [shape = *found, function, context](detail::RowRef before, detail::RowRef after) {
    function(context, ViewRowCopy(shape, before).get(), ViewRowCopy(shape, after).get());
  };
  return session.world.subscribe(found->index, tell);
}

}  // namespace
}  // namespace tidepool::c

TidepoolCode tidepool_observe(TidepoolDatabase* database, const char* table, TidepoolNoticeFunction function,
                              void* context, uint32_t* subscription) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    if (function == nullptr) return c::null_argument("function");
    return c::keep_subscription(session, c::add_observer(session, table, function, context), subscription);
  });
}

TidepoolCode tidepool_subscribe(TidepoolDatabase* database, const char* view, TidepoolDeltaFunction function,
                                void* context, uint32_t* subscription) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    if (function == nullptr) return c::null_argument("function");
    return c::keep_subscription(session, c::add_subscriber(session, view, function, context), subscription);
  });
}

TidepoolCode tidepool_unsubscribe(TidepoolDatabase* database, uint32_t subscription) {
  return tidepool::c::with_session(database, [&](tidepool::c::Session& session) -> tidepool::Status {
    const auto found = session.subscriptions.extract(subscription);
    if (found.empty()) {
      return {tidepool::Code::not_found,
              tidepool::detail::concat("this handle has no subscription ", subscription,
                                       "; it may have been ended already")};
    }
    found.mapped().end();
    return {};
  });
}
