runtime_sources += files(
  'creation.cc',
  'dormancy.cc',
  'foreign_indexes.cc',
  'migration.cc',
  'staging.cc',
  'step.cc',
  'table_move.cc',
)
