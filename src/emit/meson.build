compiler_sources += files(
  'catalog.cc',
  'code_writer.cc',
  'names.cc',
  'tables.cc',
  'api.cc',
  'effects.cc',
  'emitter.cc',
  'expressions.cc',
  'identifiers.cc',
  'loops.cc',
  'routine_writer.cc',
  'vector_loops.cc',
)
