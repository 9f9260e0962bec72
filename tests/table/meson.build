test('table', executable('table-test', 'index_test.cc', 'resident_rows_test.cc',
  dependencies: [test_dep, tidepool_dep], override_options: test_options + as_one_unit), suite: 'sanitize', timeout: 300)
