"""What `resources:` in site files needs of the collections. All of it follows from their declarations."""
