tutorial_example = executable('meadow', 'main.cc', tidepool_generate.process('meadow.tide'),
  dependencies: tidepool_dep)
