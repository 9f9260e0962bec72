compiler_sources += files('planner.cc')
