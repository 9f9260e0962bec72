compiler_sources += files(
  'loop.cc',
  'loop_expr.cc',
  'op_traits.cc',
  'print.cc',
  'print_expr.cc',
  'refusal.cc',
  'scope_check.cc',
  'verify.cc',
)
