runtime_sources += files(
  'catalog.cc',
  'files.cc',
  'float_mode.cc',
  'guid.cc',
  'layout.cc',
  'pointers.cc',
  'row_buffers.cc',
  'row_sort.cc',
  'scalar_text.cc',
  'status.cc',
  'strings.cc',
  'text.cc',
  'utf8.cc',
  'value_text.cc',
  'workspace.cc',
)
kernel_sources += files('maths.cc')
