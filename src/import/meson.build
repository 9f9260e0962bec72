runtime_sources += files(
  'columns.cc',
  'encoding.cc',
  'format.cc',
  'load.cc',
  'records.cc',
  'spelling.cc',
)
