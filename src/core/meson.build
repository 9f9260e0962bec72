runtime_sources += files(
  'catalog.cc',
  'layout.cc',
  'status.cc',
)
