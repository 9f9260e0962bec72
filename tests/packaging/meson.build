test('packaging', find_program('check'), args: ['installed', meson.project_build_root()],
  depends: [tidepool_cli, runtime_library, compiler_library], timeout: 600, suite: 'unported')
