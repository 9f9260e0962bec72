runtime_sources += files(
  'call_queue.cc',
  'clock.cc',
  'crew.cc',
  'frame_hooks.cc',
  'frame_runner.cc',
  'manifest.cc',
  'order.cc',
  'passes.cc',
  'schedule.cc',
  'scheduler.cc',
  'stopwatch.cc',
  'team.cc',
)
