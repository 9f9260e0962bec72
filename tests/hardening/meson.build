test('hardening', executable('hardening-test', 'hardening_test.cc',
  dependencies: [test_dep, tidepool_compiler_dep, arena_dep], override_options: test_options),
  # Meson would otherwise have malloc fill every block.
  env: {'MALLOC_PERTURB_': '0'},
  timeout: 1800)
