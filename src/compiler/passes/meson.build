compiler_sources += files(
  'allocation.cc',
  'descent.cc',
  'reductions.cc',
  'sweeps.cc',
  'threads.cc',
  'upkeep.cc',
  'vectors.cc',
)
