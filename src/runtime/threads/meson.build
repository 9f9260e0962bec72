runtime_sources += files(
  'inbox.cc',
  'output.cc',
  'recording.cc',
  'runner.cc',
)
