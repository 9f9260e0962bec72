rollback_example = executable('rollback', 'main.cc', tidepool_generate.process('duel.tide'), dependencies: tidepool_dep)
