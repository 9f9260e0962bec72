test('docs', executable('docs-test', 'examples_test.cc',
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options))
