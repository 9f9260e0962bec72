test('core', executable('core-tests', 'id_windows_test.cc', 'maths_test.cc', 'scalar_text_test.cc', 'strings_test.cc',
  'support_test.cc', 'text_test.cc', 'value_text_test.cc', 'wide_arithmetic_test.cc',
  dependencies: [test_dep, tidepool_dep, sqlite_dep, abseil_dep], override_options: test_options))
