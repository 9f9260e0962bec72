test('content', executable('content-test', 'keys_test.cc', 'model_test.cc', tidepool_generate.process('armoury.tide'),
  link_with: saves_support,
  dependencies: [test_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 600)
