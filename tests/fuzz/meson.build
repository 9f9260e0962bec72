fuzz_dependencies = [test_dep.partial_dependency(compile_args: true, includes: true), tidepool_compiler_dep, xxhash_dep, abseil_dep, json_dep]
fuzz_targets = static_library('fuzz-targets', 'targets.cc',
  link_with: lsp_library, dependencies: fuzz_dependencies, override_options: test_options)
test('fuzz-inputs', executable('fuzz-inputs-test', 'inputs_test.cc',
  link_with: fuzz_targets, dependencies: [test_dep, fuzz_dependencies], override_options: test_options))

# Every build compiles this. `tools/dev fuzz` also links it, with Clang and with coverage.
fuzz_main = static_library('fuzz-main', 'main.cc', 'rewording.cc', dependencies: fuzz_dependencies, override_options: test_options)
executable('fuzz', link_whole: fuzz_main, link_with: fuzz_targets, link_args: '-fsanitize=fuzzer', dependencies: fuzz_dependencies,
  build_by_default: false)
