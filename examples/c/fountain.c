// A fountain of sparks, from C: a schema given as text, frames, a prepared statement and column chunks.
#include <stdio.h>
#include <tidepool/c.h>

static const char kSchema[] =
    "ephemeral table Spark { id: int @id; height: float; speed: float }\n"
    "system spray(phase: startup) { from generate(100) i | insert Spark { height = 0, speed = i / 4.0 } }\n"
    "system fly(phase: fixed_update) {\n"
    "    from Spark s | set { s.speed -= 10 * @dt, s.height += s.speed * @dt }\n"
    "    | filter s.height < 0 | delete s\n"
    "}\n";

static bool find_highest(void* context, const TidepoolChunk* chunk) {
  float* highest = context;
  const TidepoolCells heights = chunk->columns[0];
  for (size_t slot = 0; slot < chunk->size; ++slot) {
    if ((chunk->mask[slot / 64] >> slot % 64 & 1) == 0) continue;
    const float height = *(const float*)((const char*)heights.first + slot * heights.stride);
    if (height > *highest) *highest = height;
  }
  return true;
}

static TidepoolCode print_count(TidepoolDatabase* db) {
  TidepoolStatement* above = NULL;
  int64_t count = 0;
  TidepoolCode code = tidepool_prepare(db, "SELECT count(*) FROM Spark WHERE height > @least", NULL, &above);
  if (code == TIDEPOOL_OK) code = tidepool_bind_double(above, "least", 10);
  if (code == TIDEPOOL_OK) code = tidepool_run(above);
  if (code == TIDEPOOL_OK) code = tidepool_get_integer(above, 0, 0, &count);
  tidepool_finalize(above);
  if (code == TIDEPOOL_OK) printf("%d sparks are above 10 metres.\n", (int)count);
  return code;
}

static TidepoolCode print_highest(TidepoolDatabase* db) {
  const TidepoolColumn columns[] = {{"height", "float"}};
  float highest = 0;
  const TidepoolCode code = tidepool_each_chunk(db, "Spark", columns, 1, find_highest, &highest);
  if (code == TIDEPOOL_OK) printf("The highest is at %.1f.\n", highest);
  return code;
}

int main(void) {
  TidepoolDatabase* db = NULL;
  TidepoolCode code = tidepool_open(kSchema, NULL, &db);
  for (int frame = 0; frame < 60 && code == TIDEPOOL_OK; ++frame) code = tidepool_step(db);
  if (code == TIDEPOOL_OK) code = print_count(db);
  if (code == TIDEPOOL_OK) code = print_highest(db);
  if (code != TIDEPOOL_OK) fprintf(stderr, "error: %s\n", tidepool_failure_message(db));
  tidepool_close(db);
  return code == TIDEPOOL_OK ? 0 : 1;
}
