"""One character out of books: their scenes as role-play, and their card."""
