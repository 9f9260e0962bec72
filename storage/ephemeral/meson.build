runtime_sources += files(
  'batch.cc',
  'deletion.cc',
  'desk.cc',
  'digest.cc',
  'domain.cc',
  'ephemeral_store.cc',
  'event_log.cc',
  'grid.cc',
  'guards.cc',
  'key_index.cc',
  'memory.cc',
  'playback.cc',
  'sweep.cc',
  'table.cc',
)
kernel_sources += files('grid_kernels.cc')
