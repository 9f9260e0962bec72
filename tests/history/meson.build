test('history', executable('history-test', 'changes_test.cc', 'encoding_test.cc', 'scenes_test.cc', 'snapshots_test.cc', allocation_counter,
  tidepool_generate.process('history.tide'),
  dependencies: [test_dep, tidepool_compiler_dep, xxhash_dep], override_options: test_options), timeout: 300)

test('purchases', executable('purchases-test', 'purchases_test.cc', 'purchases_model_test.cc', allocation_counter,
  tidepool_generate.process('shop.tide'),
  dependencies: [test_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 600)

test('backlog', executable('backlog-test', 'backlog_test.cc', tidepool_generate.process('backlog.tide'),
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options), timeout: 300)

test('rollback', rollback_example)
