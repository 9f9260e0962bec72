compiler_sources += files(
  'binder.cc',
  'environment.cc',
  'id_domains.cc',
  'scope.cc',
  'statement.cc',
)
