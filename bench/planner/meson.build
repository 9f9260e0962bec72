plan_generator = executable('generate-plans', 'generate.cc', 'cases.cc',
  kwargs: on_request,
  dependencies: tidepool_compiler_dep,
  override_options: ['optimization=0'])
planner_bench_sources = [files('main.cc', 'cases.cc'), custom_target('plans',
  input: ['../realm/realm.tide', '../realm/realm.stats'],
  output: ['plans.tide.h', 'plans.tide.cc', 'plan_list.cc'],
  command: [plan_generator, '@OUTDIR@', '@INPUT@'])]
