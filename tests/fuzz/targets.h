// What the fuzzers run. Each takes any bytes, and aborts if the engine breaks a promise.
#pragma once

#include <array>
#include <string_view>

namespace tidepool::fuzz {

/// Each returns whether the engine accepted the input.
/// A schema, through both back ends and some frames, and then the first statements that start a line with `>
/// `.
bool run_schema(std::string_view input);
/// A schema as the language server gets it, with `$` at the cursor.
bool run_editor(std::string_view input);
/// SQL or pipeline statements, against `world.tide`.
bool run_sql(std::string_view input);
bool run_csv(std::string_view input);
bool run_json(std::string_view input);
/// Encoded state of `world.tide`, or of any other schema, whose checksum is made right first. A saved world
/// has the same parts as a snapshot, and the same reader.
bool run_snapshot(std::string_view input);
bool run_scene(std::string_view input);
bool run_recording(std::string_view input);
bool run_statistics(std::string_view input);

struct Target {
  /// Also that of its folder in `inputs/`.
  std::string_view name;
  bool (*run)(std::string_view input);
  bool takes_source = false;
};

inline constexpr std::array<Target, 9> kTargets = {{{"schema", run_schema, true},
                                                    {"editor", run_editor, true},
                                                    {"sql", run_sql, true},
                                                    {"csv", run_csv},
                                                    {"json", run_json},
                                                    {"snapshot", run_snapshot},
                                                    {"scene", run_scene},
                                                    {"recording", run_recording},
                                                    {"statistics", run_statistics}}};

}  // namespace tidepool::fuzz
