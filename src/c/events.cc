// Sends and visits events, inside a system or between frames.
#include "src/c/session.h"

namespace tidepool::c {
namespace {

Status send_event(Session& session, const TidepoolRow& event) {
  TIDEPOOL_TRY_VALUE(shape, session.shape(event.table, "send an event", {TableKind::event}));
  TIDEPOOL_TRY(session.check_access({shape->index, std::nullopt, AccessMode::append}));
  detail::World& world = session.world;
  const bool awaits_boundary = world.running() != nullptr && shape->info.lifetime != EventLifetime::frame;
  TIDEPOOL_TRY(shape->make(event, world.commands(), Provisional{awaits_boundary}));
  detail::EventLog& log = world.events(shape->index);
  TIDEPOOL_TRY(log.send(shape->record()));
  // The handles in a list come as bytes, which nothing has resolved yet.
  if (world.running() == nullptr) world.ephemeral().resolve_newest(log);
  return {};
}

Status visit_events(Session& session, const char* table, TidepoolRowFunction visit, void* context) {
  TIDEPOOL_TRY_VALUE(shape, session.shape(table, "read events", {TableKind::event}));
  TIDEPOOL_TRY(session.check_access({shape->index, std::nullopt, AccessMode::read}));
  detail::Run* const run = session.world.running();
  detail::EventLog& log = session.world.events(shape->index);
  const detail::EventRange events = run != nullptr ? log.read(run->reader) : log.pending();
  if (run != nullptr) run->rows += events.count;
  const detail::Hold hold(session.world);
  for (std::size_t position = 0; position < events.count; ++position) {
    const Few<TidepoolField> fields = shape->fields_of(events[position]);
    const TidepoolRow row{shape->info.name.c_str(), fields.data(), fields.size()};
    if (!visit(context, &row)) break;
  }
  return {};
}

}  // namespace
}  // namespace tidepool::c

TidepoolCode tidepool_send(TidepoolDatabase* database, const TidepoolRow* event) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    return event != nullptr ? c::send_event(session, *event) : c::null_argument("event");
  });
}

TidepoolCode tidepool_each_event(TidepoolDatabase* database, const char* table, TidepoolRowFunction visit,
                                 void* context) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    return visit != nullptr ? c::visit_events(session, table, visit, context) : c::null_argument("visit");
  });
}
