"""One file of a bag: by its own index, or else by a search for what is intact."""
