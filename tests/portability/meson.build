# Each library has a private copy of the runtime, as a game's modules would, and has neither exceptions nor RTTI.
game_modules = []
foreach name : ['engine', 'plugin']
  game_modules += shared_library(name, name + '.cc',
    cpp_args: library_args,
    link_args: cpp.get_supported_link_arguments('-Wl,--exclude-libs,ALL'),
    gnu_symbol_visibility: 'hidden',
    include_directories: private_includes,
    dependencies: arena_dep,
    override_options: test_options)
endforeach

test('portability', executable('portability-test', 'portability_test.cc',
  link_with: game_modules,
  dependencies: [test_dep, arena_dep], override_options: test_options), timeout: 300)
