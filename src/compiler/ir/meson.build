compiler_sources += files(
  'loop.cc',
  'loop_expr.cc',
)
