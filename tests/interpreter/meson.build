test('interpreter', executable('interpreter-test', 'batch_pass_test.cc', 'batches_test.cc', 'random_loops.cc',
    dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options),
  timeout: 300)

test('colony', executable('colony-test', 'colony_test.cc', allocation_counter,
  tidepool_generate.process('../../bench/colony/colony.tide'),
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options))
