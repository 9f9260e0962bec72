runtime_sources += files(
  'binding.cc',
  'callbacks.cc',
  'copying.cc',
  'database.cc',
  'parameters.cc',
  'sampling.cc',
  'statistics_file.cc',
  'world.cc',
)
