test('games', executable('games-test', 'games_test.cc', tidepool_generate.process('games.tide'),
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options), timeout: 300)

if sdl_dep.found()
  test('survivors', find_program('survivors'), args: survivors_example, timeout: 300)
endif
