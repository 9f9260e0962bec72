test('cli', executable('cli-test', 'commands_test.cc', 'csv_test.cc', 'explain_test.cc', 'infer_test.cc', 'report_test.cc',
    'round_trip_test.cc', 'sheets_test.cc', 'saves_test.cc',
    'shell_test.cc', 'worlds_test.cc',
    cpp_args: '-DTIDEPOOL_BUILD_DIR="@0@"'.format(meson.project_build_root()),
    dependencies: [test_dep, sqlite_dep], override_options: test_options),
  depends: [tidepool_cli, arena_example, race_example, shop_example, runtime_library],
  timeout: 300)
