"""What steps ask of a text: repetition, screening, and how sure a figure is."""
