runtime_sources += files(
  'backup.cc',
  'checking.cc',
  'checksums.cc',
  'recover.cc',
  'table_rescue.cc',
  'verify.cc',
)
