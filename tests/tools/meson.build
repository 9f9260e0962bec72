forge_generated = custom_target('forge-generated',
  input: 'forge.tide',
  output: ['forge.tide.h', 'forge.tide.cc'],
  command: [schema_compiler, 'compile', '@INPUT@', '-o', '@OUTDIR@'])
# It is built as for a debugger, which the other tests do not mind.
for_debugger = {'override_options': ['optimization=0', 'debug=true'], 'cpp_args': '-UNDEBUG'}
forge_library = static_library('forge-generated', forge_generated, 'forge.cc', dependencies: tidepool_dep, kwargs: for_debugger)

test('tools', executable('tools-test', 'faults_test.cc', 'lsp_test.cc', 'mods_test.cc', 'reload_test.cc', forge_generated[0],
  link_with: [forge_library, lsp_library],
  dependencies: [test_dep, tidepool_compiler_dep, abseil_dep, json_dep], override_options: test_options + as_one_unit), timeout: 300)

if not tests_own_machine
  subdir_done()
endif

# Each of these is skipped if its program is not installed.
needs = find_program('needs')
with_programs = {'suite': 'unported', 'timeout': 300}
test('debugger', find_program('debugger'),
  args: executable('debugged', 'debugged.cc', forge_generated[0], link_with: forge_library, dependencies: tidepool_dep, kwargs: for_debugger),
  kwargs: with_programs)
editor_environment = environment()
editor_environment.prepend('PATH', meson.project_build_root())
test('neovim', needs, args: ['nvim', '--clean', '--headless', '-n', '-c', 'luafile tests/tools/neovim.lua'],
  workdir: meson.project_source_root(), env: editor_environment, depends: tidepool_cli, kwargs: with_programs)
test('grammar', needs, args: ['node', files('grammar.cjs')], kwargs: with_programs)
if httplib_dep.found()
  inspected_arena = executable('inspected-arena', 'inspected_arena.cc', dependencies: [arena_dep, tidepool_inspector_dep],
    override_options: test_options)
  test('inspector', needs, args: ['node', files('inspector.cjs'), inspected_arena.full_path(), tidepool_cli.full_path()],
    depends: [inspected_arena, tidepool_cli], kwargs: with_programs)
endif
