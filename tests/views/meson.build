test('views', executable('views-test', 'api_test.cc', 'exact_sum_test.cc', 'faults_test.cc', 'model_test.cc',
  'refusals_test.cc', allocation_counter,
  tidepool_generate.process('views.tide'),
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options), timeout: 300)
