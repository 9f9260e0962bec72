test('worlds', executable('worlds-test', 'patches_test.cc', 'playing_test.cc', 'saving_test.cc', 'scenes_test.cc',
  tidepool_generate.process('camp.tide'),
  link_with: saves_support,
  dependencies: [test_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 600)
