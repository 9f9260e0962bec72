test('table', executable('table-test', 'model_test.cc', 'resident_rows_test.cc',
  tidepool_generate.process('tables.tide'),
  dependencies: [test_dep, tidepool_dep], override_options: test_options), suite: 'sanitize', timeout: 300)
