compiler_sources += files(
  'diagnostics.cc',
  'excerpt.cc',
  'front_end.cc',
  'problems.cc',
  'walk.cc',
  'wording.cc',
)
