"""Takes results away: policies, tables, datasets and clips. Each loads its own extra."""
