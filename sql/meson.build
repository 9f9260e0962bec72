compiler_sources += files(
  'bound_text.cc',
  'completion.cc',
  'diagnostics.cc',
  'excerpt.cc',
  'expr_text.cc',
  'front_end.cc',
  'modules.cc',
  'operations.cc',
  'problems.cc',
  'sources.cc',
  'walk.cc',
  'wording.cc',
)
