# Generated from _async/__init__.py by `make generate`. DO NOT EDIT.
"""The layer over the generated routes. It is written in _async, from which `make generate` derives _sync."""
