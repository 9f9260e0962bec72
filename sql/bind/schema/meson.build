compiler_sources += files(
  'attributes.cc',
  'content.cc',
  'definitions.cc',
  'grids.cc',
  'indexes.cc',
  'options.cc',
  'schema.cc',
  'tables.cc',
  'tracking.cc',
  'types.cc',
  'views.cc',
)
