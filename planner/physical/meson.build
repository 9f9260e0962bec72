compiler_sources += files(
  'access_paths.cc',
  'aggregation.cc',
  'boxes.cc',
  'choice.cc',
  'combinations.cc',
  'decorrelation.cc',
  'join_graph.cc',
  'join_order.cc',
  'physical.cc',
  'row_order.cc',
  'system_planner.cc',
  'verify.cc',
)
