"""Users' own components: their tasks, and the drivers that carry them out."""
