sdl_dep = dependency('sdl2', version: '>=2.0.18', required: get_option('survivors'), include_type: 'system')
if sdl_dep.found()
  survivors_example = executable('survivors', 'main.cc', 'screen.cc', tidepool_generate.process('survivors.tide'),
    dependencies: [tidepool_compiler_dep, sdl_dep])
endif
