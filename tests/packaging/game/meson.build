project('game', 'cpp', default_options: ['cpp_std=c++20'])

tidepool = subproject('tidepool')
generated = tidepool.get_variable('tidepool_generate').process('game.tide')
executable('game', 'main.cc', generated, dependencies: dependency('tidepool'))
