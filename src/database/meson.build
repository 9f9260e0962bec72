runtime_sources += files(
  'binding.cc',
  'copying.cc',
  'database.cc',
  'parameters.cc',
  'sampling.cc',
  'statistics_file.cc',
  'world.cc',
)
