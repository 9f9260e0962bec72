compiler_sources += files(
  'catalog.cc',
  'code_writer.cc',
  'names.cc',
  'tables.cc',
)
