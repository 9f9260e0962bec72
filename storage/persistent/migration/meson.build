runtime_sources += files(
  'creation.cc',
  'foreign_indexes.cc',
  'migration.cc',
  'table_move.cc',
)
