compiler_sources += files(
  'binder.cc',
  'environment.cc',
  'id_domains.cc',
  'mentions.cc',
  'scope.cc',
  'statement.cc',
)
