race_example = executable('race', 'main.cc', tidepool_generate.process('race.tide'), dependencies: tidepool_dep)
