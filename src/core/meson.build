runtime_sources += files(
  'catalog.cc',
  'guid.cc',
  'layout.cc',
  'maths.cc',
  'scalar_text.cc',
  'status.cc',
  'text.cc',
)
