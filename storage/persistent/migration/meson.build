runtime_sources += files(
  'creation.cc',
  'foreign_indexes.cc',
  'migration.cc',
  'staging.cc',
  'step.cc',
  'table_move.cc',
)
