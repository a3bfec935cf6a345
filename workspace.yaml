load_from:
  - python_module:
      module_name: kh_app.definitions
      location_name: knowledge_hub
