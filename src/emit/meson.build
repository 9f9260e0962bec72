compiler_sources += files(
  'code_writer.cc',
  'names.cc',
)
