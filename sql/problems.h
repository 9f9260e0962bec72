// Every kind of refusal and warning, with its stable code. A code is never reused for another meaning.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tidepool::sql {

enum class Severity : std::uint8_t { error, warning };

enum class Problem : std::uint8_t {
  // Text.
  invalid_token,
  syntax_error,
  import_failed,
  limit_exceeded,
  not_supported,
  // Names.
  unknown_name,
  unknown_type,
  unknown_table,
  unknown_member,
  unknown_function,
  unknown_parameter,
  unknown_routine,
  unknown_index,
  ambiguous_name,
  duplicate_name,
  shadowed_name,
  reserved_name,
  recursive_definition,
  not_a_value,
  // Types and values.
  type_mismatch,
  needs_cast,
  nullable_value,
  invalid_operands,
  invalid_cast,
  invalid_literal,
  wrong_arguments,
  invalid_type,
  cannot_infer_type,
  not_constant,
  constant_fault,
  // Tables.
  unknown_option,
  invalid_option,
  misplaced_option,
  missing_option,
  invalid_id,
  invalid_column_type,
  invalid_index,
  invalid_relation,
  invalid_hierarchy,
  invalid_domain,
  invalid_group,
  // Pipelines.
  misplaced_step,
  misplaced_function,
  not_grouped,
  row_dependent_count,
  invalid_join,
  subquery_columns,
  unmaintainable_view,
  unrelated_ids,
  // Systems and effects.
  read_only_table,
  read_only_column,
  not_assignable,
  missing_value,
  invalid_target,
  provisional_handle,
  deleted_alias,
  missing_row,
  disk_table_in_system,
  invalid_order,
  no_upsert_key,
  no_index_for_join,
  pinned_index_unused,
  walked_index_key_stored,
  // Scheduling.
  schedule_conflict,
  schedule_cycle,
  missed_events,
  continued_pipeline,
};

struct ProblemInfo {
  Problem problem;
  std::string_view code;
  Severity severity;
  /// The enumerator's spelling.
  std::string_view name;
  std::string_view summary;
};

/// In the order of Problem.
std::span<const ProblemInfo> all_problems();

inline const ProblemInfo& info_of(Problem problem) {
  return all_problems()[static_cast<std::size_t>(problem)];
}

}  // namespace tidepool::sql
