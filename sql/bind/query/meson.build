compiler_sources += files(
  'combining.cc',
  'grouping.cc',
  'loops.cc',
  'pipeline.cc',
  'queries.cc',
  'sources.cc',
)
