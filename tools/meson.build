lsp_sources = files('lsp/hints.cc', 'lsp/navigation.cc', 'lsp/positions.cc', 'lsp/server.cc', 'lsp/symbols.cc', 'lsp/workspace.cc')
install_data('gdb/tidepool_printers.py', install_dir: get_option('datadir') / 'tidepool' / 'gdb')

# The executable itself is declared at the top level, so that it lands at build/tidepool.
cli_sources = files(
  'cli/commands.cc',
  'cli/dot.cc',
  'cli/generated_files.cc',
  'cli/html.cc',
  'cli/infer/database_tables.cc',
  'cli/infer/guess.cc',
  'cli/infer/infer.cc',
  'cli/infer/names.cc',
  'cli/infer/sheet_tables.cc',
  httplib_dep.found() ? 'cli/inspect.cc' : 'cli/no_inspector.cc',
  'cli/json.cc',
  libedit_dep.found() ? 'cli/libedit_editor.cc' : 'cli/plain_editor.cc',
  'cli/main.cc',
  'cli/replay.cc',
  'cli/saves.cc',
  'cli/session.cc',
  'cli/shell.cc',
  'cli/tables.cc',
  'cli/terminal.cc',
)
