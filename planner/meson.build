compiler_sources += files(
  'access_paths.cc',
  'estimates.cc',
  'join_graph.cc',
  'join_order.cc',
  'logical.cc',
  'physical.cc',
  'planner.cc',
  'predicates.cc',
  'references.cc',
  'rewrites.cc',
  'system_planner.cc',
)
