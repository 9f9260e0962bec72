compiler_sources += files(
  'advice.cc',
  'explain.cc',
  'explain_text.cc',
)
