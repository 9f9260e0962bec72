kernel_sources += files('maths.cc')
runtime_sources += files(
  'catalog.cc',
  'guid.cc',
  'files.cc',
  'float_mode.cc',
  'layout.cc',
  'pointers.cc',
  'row_sort.cc',
  'scalar_text.cc',
  'status.cc',
  'text.cc',
  'value_text.cc',
  'workspace.cc',
)
