runtime_sources += files(
  'record_conversion.cc',
  'snapshot.cc',
  'snapshot_reader.cc',
  'snapshot_writer.cc',
)
