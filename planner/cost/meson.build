compiler_sources += files(
  'estimates.cc',
  'statistics.cc',
)
