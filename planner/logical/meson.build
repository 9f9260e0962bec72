compiler_sources += files(
  'disjunctions.cc',
  'folding.cc',
  'logical.cc',
  'logical_text.cc',
  'predicates.cc',
  'read_check.cc',
  'references.cc',
  'rewrites.cc',
  'verify.cc',
)
