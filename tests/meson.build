doctest_main = static_library('doctest-main', 'support/main.cc', override_options: ['optimization=0'])
test_dep = declare_dependency(
  link_with: doctest_main,
  include_directories: private_includes,
  compile_args: ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
                 '-DTIDEPOOL_SOURCE_DIR="@0@"'.format(meson.project_source_root())])

# Test bodies are long and run once: optimising them costs more time than it saves.
test_options = ['optimization=0']

subdir('core')
subdir('sql')
subdir('ephemeral')
subdir('persistent')
