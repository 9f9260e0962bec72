compiler_sources += files(
  'compilation.cc',
  'console.cc',
  'console_worlds.cc',
  'explaining.cc',
  'folding.cc',
  'interpreted.cc',
  'live.cc',
  'loose_values.cc',
  'prepare.cc',
  'result_set.cc',
  'stages.cc',
  'statements.cc',
)
