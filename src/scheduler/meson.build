runtime_sources += files(
  'clock.cc',
  'frame_runner.cc',
  'manifest.cc',
  'order.cc',
  'schedule.cc',
  'scheduler.cc',
)
