compiler_sources += files(
  'operators.cc',
  'plan.cc',
  'scope.cc',
  'text.cc',
)
