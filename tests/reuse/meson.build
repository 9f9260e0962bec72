test('reuse', executable('reuse-test', 'colony_test.cc', 'dlc_test.cc', 'errors_test.cc', 'hosts_test.cc',
  tidepool_generate.process('tavern.tide'),
  link_with: saves_support,
  dependencies: [test_dep, royalty_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 600)
