compiler_sources += files(
  'effects.cc',
  'executable.cc',
  'functions.cc',
  'loops.cc',
  'steps.cc',
  'terms.cc',
)
