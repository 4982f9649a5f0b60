"""Choose books from Project Gutenberg's catalogue, and fetch them from a mirror."""
