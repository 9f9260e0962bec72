# LuaJIT loads the library, so that must be for this machine, and need no sanitizer's runtime.
if is_variable('c_library') and not meson.is_cross_build() and get_option('b_sanitize') == 'none'
  test('lua', find_program('check'), args: c_library, suite: 'unported', timeout: 120)
endif
