"""How a book was typed or scanned: its wrapper, its paragraphs, and what is not its text."""
