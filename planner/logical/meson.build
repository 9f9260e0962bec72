compiler_sources += files(
  'disjunctions.cc',
  'faults.cc',
  'folding.cc',
  'logical.cc',
  'logical_text.cc',
  'memberships.cc',
  'predicates.cc',
  'read_check.cc',
  'references.cc',
  'rewrites.cc',
  'verify.cc',
)
