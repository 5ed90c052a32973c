load_from:
  - python_module:
      module_name: plg_crawler_assets.definitions
      location_name: plg_crawler_assets
