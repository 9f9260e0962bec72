// A hive, from C: entities, a hand-written system that writes chunks and sends events, and a command's
// result.
#include <stdio.h>
#include <tidepool/c.h>

static const char kSchema[] =
    "ephemeral table Bee { id: int @id; nectar: int }\n"
    "event table Full { bee: handle(Bee) }\n"
    "table Jar { id: int @id; grams: int }\n"
    "command fill(grams: int) { let id = insert Jar { grams = @grams }; return id }\n";

typedef struct Hive {
  TidepoolDatabase* db;
  TidepoolCode code;
  int grams;
} Hive;

static bool gather(void* context, const TidepoolChunk* chunk) {
  Hive* hive = context;
  for (size_t slot = 0; slot < chunk->size && hive->code == TIDEPOOL_OK; ++slot) {
    if ((chunk->mask[slot / 64] >> slot % 64 & 1) == 0) continue;
    int32_t* nectar = (int32_t*)((char*)chunk->writable[0] + slot * chunk->columns[0].stride);
    if (++*nectar < 5) continue;
    *nectar = 0;
    const TidepoolHandle bee = {chunk->first_id + (uint32_t)slot, chunk->generations[slot]};
    const TidepoolField who = {"bee", {.kind = TIDEPOOL_HANDLE, .handle = bee}};
    hive->code = tidepool_send(hive->db, &(TidepoolRow){"Full", &who, 1});
  }
  return hive->code == TIDEPOOL_OK;
}

static TidepoolCode forage(void* context, const TidepoolTime* time) {
  Hive* hive = context;
  const TidepoolColumn nectar = {"nectar", "int"};
  if (time->frame % 10 == 9) return TIDEPOOL_OK;  // It rains.
  const TidepoolCode code = tidepool_write_chunks(hive->db, "Bee", &nectar, 1, 1, gather, hive);
  return code != TIDEPOOL_OK ? code : hive->code;
}

static TidepoolCode add_forage(Hive* hive) {
  const TidepoolAccess manifest[] = {{TIDEPOOL_ACCESS_WRITE, "Bee", "nectar"},
                                     {TIDEPOOL_ACCESS_SEND, "Full", NULL}};
  const TidepoolSystem system = {.size = sizeof(system),
                                 .name = "forage",
                                 .phase = TIDEPOOL_PHASE_UPDATE,
                                 .manifest = manifest,
                                 .manifest_count = 2};
  return tidepool_add_system(hive->db, &system, forage, hive);
}

static TidepoolCode hatch(TidepoolDatabase* db, int nectar) {
  const TidepoolField fields[] = {{"nectar", {.kind = TIDEPOOL_INTEGER, .integer = nectar}}};
  const TidepoolRow row = {"Bee", fields, 1};
  TidepoolHandle bee;
  return tidepool_spawn(db, &row, 1, &bee);
}

static bool collect(void* context, const TidepoolRow* event) {
  (void)event;
  ((Hive*)context)->grams += 5;
  return true;
}

static TidepoolCode fill_jar(TidepoolDatabase* db, int grams) {
  const TidepoolPrepareOptions options = {.size = sizeof(options), .allow_writes = true};
  TidepoolStatement* fill = NULL;
  int64_t id = 0;
  TidepoolCode code = tidepool_prepare(db, "fill", &options, &fill);
  if (code == TIDEPOOL_OK) code = tidepool_bind_integer(fill, "grams", grams);
  if (code == TIDEPOOL_OK) code = tidepool_run(fill);
  if (code == TIDEPOOL_OK) code = tidepool_get_integer(fill, 0, 0, &id);
  tidepool_finalize(fill);
  if (code == TIDEPOOL_OK) printf("Jar %d holds %d grams.\n", (int)id, grams);
  return code;
}

int main(void) {
  Hive hive = {NULL, TIDEPOOL_OK, 0};
  TidepoolCode code = tidepool_open(kSchema, NULL, &hive.db);
  if (code == TIDEPOOL_OK) code = add_forage(&hive);
  for (int nectar = 0; nectar < 3 && code == TIDEPOOL_OK; ++nectar) code = hatch(hive.db, nectar);
  for (int frame = 0; frame < 20 && code == TIDEPOOL_OK; ++frame) {
    code = tidepool_step(hive.db);
    if (code == TIDEPOOL_OK) code = tidepool_each_event(hive.db, "Full", collect, &hive);
  }
  if (code == TIDEPOOL_OK) code = fill_jar(hive.db, hive.grams);
  if (code != TIDEPOOL_OK) fprintf(stderr, "error: %s\n", tidepool_failure_message(hive.db));
  tidepool_close(hive.db);
  // In 18 dry frames, the bee that hatched with 2 fills up four times, and the others three times each.
  return code == TIDEPOOL_OK && hive.grams == 50 ? 0 : 1;
}
