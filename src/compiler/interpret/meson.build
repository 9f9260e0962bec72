compiler_sources += files(
  'budget.cc',
  'effects.cc',
  'executable.cc',
  'functions.cc',
  'loops.cc',
  'scans.cc',
  'sieve.cc',
  'steps.cc',
  'terms.cc',
)
compiler_kernel_sources += files('range_tests.cc')
