// The C API's calls on saved worlds and scenes.
#include "src/c/session.h"

namespace tidepool::c {
namespace {

// Calls one of Database's functions that take a name.
template <class Function, class... Others>
TidepoolCode call_with_name(const TidepoolDatabase* database, Function function, const char* name,
                            Others... others) {
  return with_session(database, [&](Session& session) {
    return name != nullptr ? (session.database.*function)(name, others...) : null_argument("name");
  });
}

TidepoolCode visit_saved(const TidepoolDatabase* database,
                         Result<std::vector<SavedWorld>> (Database::*list)() const,
                         TidepoolWorldFunction visit, void* context) {
  return with_session(database, [&](Session& session) -> Status {
    if (visit == nullptr) return null_argument("visit");
    TIDEPOOL_TRY_VALUE(worlds, (session.database.*list)());
    for (const SavedWorld& world : worlds) {
      const TidepoolSavedWorld about{world.name.c_str(), world.saved_at.microseconds, world.frame,
                                     world.bytes, world.schema_version};
      if (!visit(context, &about)) break;
    }
    return {};
  });
}

}  // namespace
}  // namespace tidepool::c

TidepoolCode tidepool_save_world(TidepoolDatabase* database, const char* name) {
  return tidepool::c::call_with_name(database, &tidepool::Database::save_world, name);
}

TidepoolCode tidepool_load_world(TidepoolDatabase* database, const char* name) {
  return tidepool::c::call_with_name(database, &tidepool::Database::load_world, name,
                                     tidepool::DecodeOptions());
}

TidepoolCode tidepool_erase_world(TidepoolDatabase* database, const char* name) {
  return tidepool::c::call_with_name(database, &tidepool::Database::erase_world, name);
}

TidepoolCode tidepool_save_scene(TidepoolDatabase* database, const char* name, uint32_t scene) {
  return tidepool::c::call_with_name(database, &tidepool::Database::save_scene, name, tidepool::Scene{scene});
}

TidepoolCode tidepool_load_scene(TidepoolDatabase* database, const char* name, uint32_t scene) {
  return tidepool::c::call_with_name(database, &tidepool::Database::load_scene, name, tidepool::Scene{scene},
                                     tidepool::DecodeOptions());
}

TidepoolCode tidepool_erase_scene(TidepoolDatabase* database, const char* name) {
  return tidepool::c::call_with_name(database, &tidepool::Database::erase_scene, name);
}

TidepoolCode tidepool_worlds(TidepoolDatabase* database, TidepoolWorldFunction visit, void* context) {
  return tidepool::c::visit_saved(database, &tidepool::Database::worlds, visit, context);
}

TidepoolCode tidepool_saved_scenes(TidepoolDatabase* database, TidepoolWorldFunction visit, void* context) {
  return tidepool::c::visit_saved(database, &tidepool::Database::saved_scenes, visit, context);
}
