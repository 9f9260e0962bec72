compiler_sources += files(
  'compilation.cc',
  'console.cc',
  'interpreted.cc',
  'result_set.cc',
)
