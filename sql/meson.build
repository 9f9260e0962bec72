compiler_sources += files(
  'diagnostics.cc',
  'excerpt.cc',
  'lexer.cc',
  'problems.cc',
  'script.cc',
)
