// The table of problems.
#include "sql/problems.h"

#include <iterator>

namespace tidepool::sql {
namespace {

#define TIDEPOOL_PROBLEM(code, severity, name, summary) \
  { Problem::name, code, Severity::severity, #name, summary }
constexpr ProblemInfo kProblems[] = {
    TIDEPOOL_PROBLEM("T0101", error, invalid_token, "A character, number or string is malformed"),
    TIDEPOOL_PROBLEM("T0102", error, syntax_error, "The text does not follow the grammar"),
    TIDEPOOL_PROBLEM("T0103", error, import_failed, "An imported file cannot be read"),
    TIDEPOOL_PROBLEM("T0104", error, limit_exceeded, "The text is past one of the compiler's limits"),
    TIDEPOOL_PROBLEM("T0105", error, not_supported, "The feature is not implemented yet"),
    TIDEPOOL_PROBLEM("T0201", error, unknown_name, "Nothing in scope has this name"),
    TIDEPOOL_PROBLEM("T0202", error, unknown_type, "No type has this name"),
    TIDEPOOL_PROBLEM("T0203", error, unknown_table, "No table has this name"),
    TIDEPOOL_PROBLEM("T0204", error, unknown_member, "No such column, field or enum member"),
    TIDEPOOL_PROBLEM("T0205", error, unknown_function, "No function has this name"),
    TIDEPOOL_PROBLEM("T0206", error, unknown_parameter, "No parameter has this name"),
    TIDEPOOL_PROBLEM("T0207", error, unknown_routine, "No such query, command, system or group"),
    TIDEPOOL_PROBLEM("T0208", error, unknown_index, "The table has no index of this name"),
    TIDEPOOL_PROBLEM("T0209", error, ambiguous_name, "The name could mean several columns"),
    TIDEPOOL_PROBLEM("T0210", error, duplicate_name, "A name is declared or given twice"),
    TIDEPOOL_PROBLEM("T0211", error, shadowed_name, "A name would hide another one"),
    TIDEPOOL_PROBLEM("T0212", error, reserved_name, "The name belongs to the language or to SQLite"),
    TIDEPOOL_PROBLEM("T0213", error, recursive_definition, "A definition depends on itself"),
    TIDEPOOL_PROBLEM("T0214", error, not_a_value, "A table, alias or type is used as a value"),
    TIDEPOOL_PROBLEM("T0301", error, type_mismatch, "A value has the wrong type"),
    TIDEPOOL_PROBLEM("T0302", error, needs_cast, "A conversion may lose information"),
    TIDEPOOL_PROBLEM("T0303", error, nullable_value, "A value may be null where null is not allowed"),
    TIDEPOOL_PROBLEM("T0304", error, invalid_operands, "An operator or function does not take this type"),
    TIDEPOOL_PROBLEM("T0305", error, invalid_cast, "No conversion exists between the two types"),
    TIDEPOOL_PROBLEM("T0306", error, invalid_literal, "A literal is not a value of its type"),
    TIDEPOOL_PROBLEM("T0307", error, wrong_arguments, "A call has the wrong arguments"),
    TIDEPOOL_PROBLEM("T0308", error, invalid_type, "The type cannot be formed"),
    TIDEPOOL_PROBLEM("T0309", error, cannot_infer_type, "Nothing gives the value a type"),
    TIDEPOOL_PROBLEM("T0310", error, not_constant, "The value must be known without reading tables"),
    TIDEPOOL_PROBLEM("T0311", error, constant_fault, "A constant or default faults when evaluated"),
    TIDEPOOL_PROBLEM("T0401", error, unknown_option, "No option or attribute has this name"),
    TIDEPOOL_PROBLEM("T0402", error, invalid_option, "An option has a value that it cannot take"),
    TIDEPOOL_PROBLEM("T0403", error, misplaced_option, "An option or attribute does not apply here"),
    TIDEPOOL_PROBLEM("T0404", error, missing_option, "A required option is absent"),
    TIDEPOOL_PROBLEM("T0405", error, invalid_id, "The table's id is absent or unsuitable"),
    TIDEPOOL_PROBLEM("T0406", error, invalid_column_type, "This kind of table cannot hold the type"),
    TIDEPOOL_PROBLEM("T0407", error, invalid_index, "The index cannot be built"),
    TIDEPOOL_PROBLEM("T0408", error, invalid_relation, "The relation or delete action is unsuitable"),
    TIDEPOOL_PROBLEM("T0409", error, invalid_hierarchy, "The hierarchy's columns are unsuitable"),
    TIDEPOOL_PROBLEM("T0410", error, invalid_domain, "The table cannot be in the domain"),
    TIDEPOOL_PROBLEM("T0411", error, invalid_group, "The columns cannot be interleaved"),
    TIDEPOOL_PROBLEM("T0501", error, misplaced_step, "A stage, clause or statement is not allowed here"),
    TIDEPOOL_PROBLEM("T0502", error, misplaced_function, "A function is not allowed here"),
    TIDEPOOL_PROBLEM("T0503", error, not_grouped, "A column is neither a group key nor aggregated"),
    TIDEPOOL_PROBLEM("T0504", error, row_dependent_count, "A count depends on the rows that it limits"),
    TIDEPOOL_PROBLEM("T0505", error, invalid_join, "The join does not suit its source or its place"),
    TIDEPOOL_PROBLEM("T0506", error, subquery_columns, "A pipeline used as a value needs one column"),
    TIDEPOOL_PROBLEM("T0507", error, unmaintainable_view, "A view cannot be kept current from changes alone"),
    TIDEPOOL_PROBLEM("T0508", error, unrelated_ids, "Ids of two domains are compared"),
    TIDEPOOL_PROBLEM("T0601", error, read_only_table, "The table cannot be changed in this way"),
    TIDEPOOL_PROBLEM("T0602", error, read_only_column, "The engine maintains this column"),
    TIDEPOOL_PROBLEM("T0603", error, not_assignable, "The target of a store is not a column"),
    TIDEPOOL_PROBLEM("T0604", error, missing_value, "A value that has no default is omitted"),
    TIDEPOOL_PROBLEM("T0605", error, invalid_target, "The effect does not apply to its target"),
    TIDEPOOL_PROBLEM("T0606", error, provisional_handle,
                     "The handle of an `insert` or a `clone` is used before its boundary"),
    TIDEPOOL_PROBLEM("T0607", error, deleted_alias, "An effect targets a row that was just deleted"),
    TIDEPOOL_PROBLEM("T0608", error, missing_row, "A row is used where it is missing"),
    TIDEPOOL_PROBLEM("T0609", error, disk_table_in_system, "A system reads a table that is on disk"),
    TIDEPOOL_PROBLEM("T0610", error, invalid_order, "No index walk gives this order"),
    TIDEPOOL_PROBLEM("T0611", error, no_upsert_key, "An upsert gives no id and no unique key"),
    TIDEPOOL_PROBLEM("T0612", error, no_index_for_join, "No declared index serves the join"),
    TIDEPOOL_PROBLEM("T0613", error, pinned_index_unused, "The pinned index does not serve the join"),
    TIDEPOOL_PROBLEM("T0614", error, walked_index_key_stored,
                     "A system stores to an index key that it walks"),
    TIDEPOOL_PROBLEM("T0701", error, schedule_conflict, "Two systems conflict and have no order"),
    TIDEPOOL_PROBLEM("T0702", error, schedule_cycle, "The order of systems has a cycle"),
    TIDEPOOL_PROBLEM("T0703", warning, missed_events, "Fixed ticks may miss or repeat these events"),
    TIDEPOOL_PROBLEM("T0704", warning, continued_pipeline,
                     "A line that looks like a statement runs for each row"),
};
#undef TIDEPOOL_PROBLEM

constexpr bool follows_the_enum() {
  for (std::size_t i = 0; i < std::size(kProblems); ++i) {
    if (static_cast<std::size_t>(kProblems[i].problem) != i) return false;
  }
  return true;
}
static_assert(follows_the_enum());

}  // namespace

std::span<const ProblemInfo> all_problems() { return kProblems; }

}  // namespace tidepool::sql
