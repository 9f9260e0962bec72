runtime_sources += files(
  'append_step.cc',
  'exact_sum.cc',
  'group_step.cc',
  'group_top_step.cc',
  'join_step.cc',
  'source_step.cc',
  'step.cc',
  'step_faults.cc',
  'step_rows.cc',
  'top_step.cc',
  'views.cc',
)
