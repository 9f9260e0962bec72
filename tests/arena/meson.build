test('arena', executable('arena-test', 'arena_test.cc', allocation_counter,
  dependencies: [test_dep, tidepool_compiler_dep, arena_dep], override_options: test_options), timeout: 600,
  suite: 'unported')
