"""From conversations as a book has them to rows that a stranger could follow."""
