# The executable itself is declared at the top level, so that it lands at build/tidepool.
cli_sources = files(
  'cli/commands.cc',
  'cli/dot.cc',
  'cli/generated_files.cc',
  'cli/html.cc',
  'cli/json.cc',
  'cli/line_editor.cc',
  'cli/main.cc',
  'cli/replay.cc',
  'cli/saves.cc',
  'cli/session.cc',
  'cli/shell.cc',
  'cli/tables.cc',
  'cli/terminal.cc',
)
