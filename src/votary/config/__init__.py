"""From what users write (specs, model names, options) to the objects that do the work."""
