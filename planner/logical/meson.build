compiler_sources += files(
  'folding.cc',
  'logical.cc',
  'predicates.cc',
  'references.cc',
  'rewrites.cc',
)
