compiler_sources += files(
  'diagnostics.cc',
  'excerpt.cc',
  'front_end.cc',
  'operations.cc',
  'problems.cc',
  'walk.cc',
  'wording.cc',
)
