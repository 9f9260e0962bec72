fuzz_dependencies = [test_dep.partial_dependency(compile_args: true, includes: true), tidepool_compiler_dep, xxhash_dep, abseil_dep, json_dep]
fuzz_targets = static_library('fuzz-targets', 'targets.cc', 'main.cc', 'rewording.cc',
  link_with: lsp_library, dependencies: fuzz_dependencies, override_options: test_options)
test('fuzz-inputs', executable('fuzz-inputs-test', 'inputs_test.cc',
  link_with: fuzz_targets, dependencies: [test_dep, fuzz_dependencies], override_options: test_options))

# `tools/dev fuzz` builds this, with Clang and with coverage.
executable('fuzz', link_whole: fuzz_targets, link_args: '-fsanitize=fuzzer', dependencies: fuzz_dependencies,
  build_by_default: false)
