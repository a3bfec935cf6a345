"""A module or folder for each file format. `kh_core.convert.registry` names their readers."""
