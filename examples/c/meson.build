# tests/packaging runs it, built against the installed library.
if add_languages('c', native: false, required: false)
  executable('fountain', 'fountain.c', dependencies: tidepool_compiler_dep, override_options: ['c_std=c99'])
endif
