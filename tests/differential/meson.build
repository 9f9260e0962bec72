random_statements = static_library('random-statements', 'data.cc', 'statements.cc',
  include_directories: private_includes, override_options: test_options)
sample_scripts = custom_target('sample-scripts',
  output: ['sample_101.script', 'sample_102.script', 'sample_103.script', 'sample_108.script', 'sample_116.script'],
  command: [executable('write-sample', 'write_sample.cc', link_with: random_statements,
                       include_directories: private_includes, override_options: test_options), '@OUTDIR@'])
sample_sources = custom_target('sample-sources',
  input: sample_scripts,
  output: ['batch_0.cc', 'batches.cc'],
  command: [script_generator, '@OUTDIR@', '1', '@INPUT@'])

test('differential', executable('differential-tests', 'differential_test.cc', sample_sources,
  cpp_args: '-DTIDEPOOL_SAMPLE_DIR="@0@"'.format(meson.current_build_dir()),
  link_with: [random_statements, script_reader],
  dependencies: [test_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 1800, suite: 'long')

test('cliffs', executable('cliff-tests', 'cliff_test.cc', 'large_joins.cc',
  dependencies: [test_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 600, suite: 'long')
