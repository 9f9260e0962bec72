runtime_sources += files(
  'conversion.cc',
  'id_map.cc',
  'keys.cc',
  'resident_index.cc',
  'resident_rows.cc',
  'text_pool.cc',
)
