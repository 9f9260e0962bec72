test('differential', executable('differential-tests', 'data.cc', 'statements.cc', 'differential_test.cc',
  dependencies: [test_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 1800)
