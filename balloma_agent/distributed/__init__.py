"""Workers in other processes, and on Ray. See docs/shelf.md."""
