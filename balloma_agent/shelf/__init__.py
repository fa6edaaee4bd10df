"""Many phones at once, on Ray. It is imported only once it is needed; see docs/shelf.md."""
