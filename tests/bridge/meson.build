test('bridge', executable('bridge-test',
  'autosave_test.cc',
  'inbox_test.cc',
  'output_test.cc',
  'runner_test.cc',
  tidepool_generate.process('harbour.tide'),
  dependencies: [test_dep, tidepool_dep],
  override_options: test_options), suite: 'threads', timeout: 300)

# Apart, because a sanitized build has no compiler library and brings its own `operator new`.
test('bridge-back-ends', executable('bridge-back-ends-test', 'back_ends_test.cc', allocation_counter,
  tidepool_generate.process('harbour.tide'),
  dependencies: [test_dep, tidepool_compiler_dep],
  override_options: test_options), timeout: 300)
