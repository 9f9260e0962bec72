scripts = files(
  'cliffs.script',
  'commands.script',
  'entities.script',
  'events.script',
  'fault_order.script',
  'functions.script',
  'handles.script',
  'hierarchy.script',
  'indexes.script',
  'joins.script',
  'keys.script',
  'lists.script',
  'maths.script',
  'names.script',
  'nearest.script',
  'pipelines_in_systems.script',
  'pitfalls.script',
  'plans.script',
  'procedures.script',
  'queries.script',
  'recursion.script',
  'rewrites.script',
  'saved_grids.script',
  'saved_keys.script',
  'scans.script',
  'scenes.script',
  'sql.script',
  'sql_forms.script',
  'stages.script',
  'systems.script',
  'threads.script',
  'tiles.script',
  'tracking.script',
  'values.script',
  'vectors.script',
  'views.script',
)
script_batches = ['batch_0.cc', 'batch_1.cc']

script_reader = static_library('script-reader', 'runner/script.cc',
  include_directories: private_includes, dependencies: tidepool_compiler_dep, override_options: test_options)
script_generator = executable('generate-scripts', 'runner/generate.cc',
  link_with: script_reader,
  include_directories: private_includes, dependencies: tidepool_compiler_dep, override_options: test_options)
script_sources = custom_target('script-sources',
  input: scripts,
  output: script_batches + ['batches.cc'],
  command: [script_generator, '@OUTDIR@', script_batches.length().to_string(), '@INPUT@'])

# Generated code is built as a game would build it: optimised, and here without exceptions or RTTI.
compiled_scripts = static_library('compiled-scripts', script_sources,
  cpp_args: library_args + ['-I' + meson.project_source_root()], dependencies: tidepool_compiler_dep, override_options: generated_options)
test('scripts', executable('script-tests', 'runner/script_test.cc',
  link_with: [script_reader, compiled_scripts],
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options), timeout: 300, suite: 'long')
