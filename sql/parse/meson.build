compiler_sources += files(
  'cursor.cc',
  'declarations.cc',
  'expressions.cc',
  'lexer.cc',
  'loader.cc',
  'script.cc',
  'sql_changes.cc',
  'sql_comparisons.cc',
  'sql_expressions.cc',
  'sql_names.cc',
  'sql_statements.cc',
  'steps.cc',
)
