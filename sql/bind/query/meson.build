compiler_sources += files(
  'combining.cc',
  'grouping.cc',
  'pipeline.cc',
  'queries.cc',
  'sources.cc',
)
