"""The layer over the generated routes. It is written in _async, from which `make generate` derives _sync."""
