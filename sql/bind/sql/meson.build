compiler_sources += files(
  'changes.cc',
  'functions.cc',
  'queries.cc',
  'terms.cc',
)
