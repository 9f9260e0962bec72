runtime_sources += files(
  'order.cc',
)
