test('passes', executable('passes-test', 'passes_test.cc', 'verifiers_test.cc',
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options + as_one_unit))
