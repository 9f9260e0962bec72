compiler_sources += files(
  'chunks.cc',
  'database.cc',
  'statement.cc',
  'worlds.cc',
)
