runtime_sources += files(
  'binding.cc',
  'callbacks.cc',
  'copying.cc',
  'database.cc',
  'parameters.cc',
  'record_conversion.cc',
  'sampling.cc',
  'snapshot.cc',
  'snapshot_reader.cc',
  'snapshot_writer.cc',
  'statistics_file.cc',
  'world.cc',
)
