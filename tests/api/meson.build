test('api', executable('api-test', 'c_test.cc', 'formats_test.cc', 'layering_test.cc', 'surface_test.cc',
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options + as_one_unit), timeout: 300)
