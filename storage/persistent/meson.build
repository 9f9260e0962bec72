runtime_sources += files(
  'catalog_text.cc',
  'changes.cc',
  'disk_cursor.cc',
  'loading.cc',
  'relations.cc',
  'row_codec.cc',
  'row_columns.cc',
  'saved_store.cc',
  'saved_table.cc',
  'stored_schema.cc',
  'stored_table.cc',
  'transactions.cc',
)
