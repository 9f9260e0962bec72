test('platforms', executable('platforms-test', 'platforms_test.cc',
  link_with: saves_support,
  dependencies: [test_dep, arena_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 300)

# So that the linter reads them on any machine.
static_library('other-platforms', meson.project_source_root() / 'src/base/platform/web/kernel.cc',
  meson.project_source_root() / 'tools/cli/plain_editor.cc',
  include_directories: [public_includes, private_includes], build_by_default: false)

if is_web
  subdir_done()
endif

test('streams', find_program('streams'), args: tidepool_cli, timeout: 120)

# The libraries need one SQLite between them, and the Windows port's is static.
if host_machine.system() == 'windows'
  subdir_done()
endif

# Each library has a private copy of the runtime, as a game's modules would, and has neither exceptions nor RTTI.
game_modules = []
foreach name : ['engine', 'plugin']
  game_modules += shared_library(name, name + '.cc',
    cpp_args: library_args + ['-DBUILDS_' + name.to_upper()],
    link_args: cpp.get_supported_link_arguments('-Wl,--exclude-libs,ALL'),
    gnu_symbol_visibility: 'hidden',
    include_directories: private_includes,
    dependencies: arena_dep,
    override_options: test_options)
endforeach

test('portability', executable('portability-test', 'portability_test.cc',
  link_with: game_modules,
  dependencies: [test_dep, arena_dep], override_options: test_options), timeout: 300)
