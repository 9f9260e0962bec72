runtime_sources += files(
  'binding.cc',
  'copying.cc',
  'database.cc',
  'parameters.cc',
  'world.cc',
)
