doctest_main = static_library('doctest-main', 'support/main.cc', override_options: ['optimization=0'])
test_dep = declare_dependency(
  link_with: doctest_main,
  include_directories: private_includes,
  compile_args: ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
                 '-DTIDEPOOL_SOURCE_DIR="@0@"'.format(meson.project_source_root())])

allocation_counter = files('support/allocations.cc')

# Test bodies are long and run once: optimising them costs more time than it saves.
test_options = ['optimization=0']

# Generated code is optimised as far as the build is, up to a level that already fuses and vectorises.
generated_options = get_option('optimization') == '3' ? ['optimization=2'] : []

# Some tests run this machine's compilers and shell, or read its kernel's figures.
tests_own_machine = not meson.is_cross_build() and not is_windows

subdir('core')
subdir('table')
subdir('sql')
subdir('ephemeral')
subdir('persistent')
subdir('passes')
subdir('scripts')
subdir('queries')
subdir('differential')
subdir('generated')
subdir('interpreter')
subdir('arena')
subdir('games')
subdir('cookbook')
subdir('history')
subdir('worlds')
subdir('content')
subdir('reuse')
subdir('views')
subdir('bridge')
subdir('api')
subdir('fuzz')
subdir('hardening')
subdir('portability')
subdir('docs')
subdir('tools')
if tests_own_machine
  subdir('cli')
  subdir('packaging')
endif
