compiler_sources += files(
  'access.cc',
  'clauses.cc',
  'commands.cc',
  'effects.cc',
  'invocations.cc',
  'statements.cc',
  'stores.cc',
  'sub_pipelines.cc',
  'system_join.cc',
  'systems.cc',
)
