shop_example = executable('shop', 'main.cc', tidepool_generate.process('shop.tide'), dependencies: tidepool_dep)
