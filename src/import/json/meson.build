compiler_sources += files('json_sheet.cc', 'sheets.cc')
