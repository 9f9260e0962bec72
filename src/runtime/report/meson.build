runtime_sources += files(
  'markup.cc',
  'page.cc',
  'timeline.cc',
  'world_report.cc',
)
