runtime_sources += files(
  'exact_sum.cc',
  'group_step.cc',
  'join_step.cc',
  'source_step.cc',
  'step.cc',
  'step_faults.cc',
  'step_rows.cc',
  'top_step.cc',
  'views.cc',
)
