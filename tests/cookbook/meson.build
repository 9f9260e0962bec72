test('cookbook', executable('cookbook-test', 'recipes_test.cc', 'sweep_test.cc', 'calls_test.cc', 'grid_test.cc', allocation_counter,
  tidepool_generate.process('../../examples/cookbook/cookbook.tide', 'grids.tide'),
  dependencies: [test_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 300)
