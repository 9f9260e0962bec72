test('sql', executable('sql-tests',
  'case_file.cc', 'contract.cc', 'print.cc',
  'cases_test.cc', 'diagnostics_test.cc', 'docs_test.cc', 'front_end_test.cc', 'limits_test.cc', 'mutation_test.cc',
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options + as_one_unit), timeout: 180)
