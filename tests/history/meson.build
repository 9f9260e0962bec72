test('history', executable('history-test', 'changes_test.cc', 'encoding_test.cc', 'scenes_test.cc', 'snapshots_test.cc', allocation_counter,
  tidepool_generate.process('history.tide'),
  dependencies: [test_dep, tidepool_compiler_dep, xxhash_dep], override_options: test_options), timeout: 300)

test('rollback', rollback_example)
