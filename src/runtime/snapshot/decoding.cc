// Takes encoded frame state through its migration, its step and the check of its losses, to a new store.
#include <algorithm>
#include <deque>

#include "src/runtime/snapshot/dormant_state.h"
#include "src/runtime/snapshot/store_filler.h"
#include "storage/persistent/migration/step.h"

namespace tidepool::detail {
namespace {

Status check_loadable(const StateHead& head, const Decoding& decoding) {
  if (head.kind != decoding.kind) {
    return {Code::invalid_argument,
            head.kind == WorldKind::scene
                ? "these bytes are a scene; load them with decode_scene()"
                : "these bytes are a whole snapshot; load them with decode() and restore()"};
  }
  const std::uint32_t version = decoding.migration.schema_version;
  if (version == 0 || head.schema_version <= version) return {};
  return {Code::incompatible,
          concat(decoding.title, " is from a newer schema: its schema_version is ", head.schema_version,
                 " and this build's is ", version, "; load it with the newer build")};
}

// Damage names its own place.
Status as_load_failure(const Status& cause, const Decoding& decoding) {
  if (cause.ok() || cause.code() == Code::corrupt) return cause;
  const bool is_named = cause.name() != tidepool::to_string(cause.code());
  return {cause.code(), concat("cannot load ", decoding.title, ": ", cause.message()),
          is_named ? std::string(cause.name()) : ""};
}

class Decoder {
 public:
  Decoder(const Decoding& decoding, EphemeralStore& store, MigrationReport& report)
      : decoding_(decoding), store_(store), report_(report) {}

  Result<StateHead> decode(const Parts& parts) {
    TIDEPOOL_TRY_VALUE(stored, StoredState::open(parts, decoding_.title));
    StateHead head = stored->head();
    TIDEPOOL_TRY(check_loadable(head, decoding_));
    TIDEPOOL_TRY_VALUE(patch, compare_keys(*stored));
    TIDEPOOL_TRY(
        check_mod_owners(parts.find(kOriginsPart), store_.catalog(), Stored::frame_state, decoding_.title));
    StateMigration migration(*stored, store_, decoding_.systems);
    TIDEPOOL_TRY(as_load_failure(migration.plan(patch, filled_, report_), decoding_));

    StagedState staged(migration);
    SqlStep step(head.schema_version, report_, patch,
                 [&](const std::string& sql) { return staged.connect(sql); });
    const bool has_changed = !report_.changes.empty() || !report_.losses.empty();
    const char* const misfit = report_.changes.empty() && patch.moves_any() ? "content" : "schema";
    patch.describe(report_);
    if (has_changed || decoding_.migration.schema_version > head.schema_version)
      TIDEPOOL_TRY(as_load_failure(step.run(decoding_.migration.world_step), decoding_));
    TIDEPOOL_TRY(check_losses(step, misfit));
    const Filling filling{migration, staged, has_changed};
    TIDEPOOL_TRY(as_load_failure(fill_store({&filling, 1}), decoding_));

    DormantState dormant;
    TIDEPOOL_TRY(bring_back(parts.all(kDormantPart), step, dormant));
    TIDEPOOL_TRY(put_away(*stored, migration.absent(), dormant, report_));
    if (!dormant.worlds.empty()) head.progress.dormant = share<DormantState>(std::move(dormant));
    if (const std::string losses = step.list_open_losses(); !losses.empty())
      decoding_.warn(concat(decoding_.title, " is loaded with these losses:", losses));
    return head;
  }

 private:
  /// A dormant world whose origin is in the schema again.
  struct Return {
    Return(Parts its_parts, Origin its_origin) : parts(std::move(its_parts)), origin(std::move(its_origin)) {}

    Parts parts;
    Origin origin;
    std::unique_ptr<StoredState> stored;
    ContentPatch patch;
    std::optional<StateMigration> migration;
    std::optional<StagedState> unused;
  };

  Result<ContentPatch> compare_keys(const StoredState& stored) const {
    std::optional<ContentKeys> held = parse_keys(store_.catalog(), stored.parts().find(kContentKeysPart));
    if (!held) return stored.damage();
    return decoding_.compare ? decoding_.compare(*std::move(held)) : ContentPatch();
  }

  Status check_losses(const SqlStep& step, const char* misfit) const {
    const std::string losses = step.list_open_losses();
    if (losses.empty() || decoding_.migration.allow_data_loss) return {};
    return {
        Code::incompatible,
        concat(decoding_.title, " does not fit the ", misfit, ", and loading it would lose data:", losses,
               "\nIf it is from a newer build, load it with that. Otherwise supply a `world_step`, or allow "
               "data loss (`allow_data_loss`, `--allow-data-loss`)")};
  }

  // Those whose origins are still absent go to `dormant` as they are. The latest comes first, since it knows
  // best which entities of a domain that they share are alive.
  Status bring_back(const Parts::Numbered& worlds, const SqlStep& step, DormantState& dormant) {
    std::deque<Return> returns;
    std::vector<Filling> fillings;
    std::deque<std::string_view> latest_first;
    for (const auto& [number, world] : worlds) latest_first.push_front(world);
    for (const std::string_view world : latest_first) {
      const std::span bytes(reinterpret_cast<const std::uint8_t*>(world.data()), world.size());
      TIDEPOOL_TRY_VALUE(parts, split_parts(bytes, decoding_.title));
      const std::vector<Origin> origins = parse_origins(parts.find(kOriginsPart));
      if (origins.size() != 1) return damaged_state(decoding_.title);
      TIDEPOOL_TRY(
          check_mod_owners(parts.find(kOriginsPart), store_.catalog(), Stored::frame_state, decoding_.title));
      if (!origins[0].is_in(store_.catalog())) {
        dormant.worlds.emplace(dormant.worlds.begin(), bytes.begin(), bytes.end());
        continue;
      }
      Return& back = returns.emplace_back(std::move(parts), origins[0]);
      TIDEPOOL_TRY(plan(back));
      fillings.push_back({*back.migration, back.unused.emplace(*back.migration)});
    }
    TIDEPOOL_TRY(check_losses(step, "schema"));
    return as_load_failure(fill_store(fillings), decoding_);
  }

  Status plan(Return& back) {
    TIDEPOOL_TRY_VALUE(stored, StoredState::open(back.parts, decoding_.title));
    back.stored = std::move(stored);
    TIDEPOOL_TRY_VALUE(patch, compare_keys(*back.stored));
    back.patch = std::move(patch);
    back.migration.emplace(*back.stored, store_, decoding_.systems, &back.origin);
    MigrationReport own;
    TIDEPOOL_TRY(as_load_failure(back.migration->plan(back.patch, filled_, own), decoding_));
    report_.changes.push_back("bring back the data of " + back.origin.file);
    std::ranges::move(own.losses, std::back_inserter(report_.losses));
    return {};
  }

  const Decoding& decoding_;
  EphemeralStore& store_;
  MigrationReport& report_;
  std::set<DomainIndex> filled_;
};

}  // namespace

Result<StateHead> decode_state(const Parts& parts, const Decoding& decoding, EphemeralStore& store,
                               MigrationReport& report) {
  return Decoder(decoding, store, report).decode(parts);
}

}  // namespace tidepool::detail
