runtime_sources += files(
  'inbox.cc',
  'output.cc',
  'recorded_frames.cc',
  'recording.cc',
  'runner.cc',
  'state_patch.cc',
)
