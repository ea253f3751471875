"""Finding the title, ingredients, sections, steps and photos of a how-to in its tree of blocks."""
