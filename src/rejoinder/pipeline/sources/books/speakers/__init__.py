"""Who speaks: a book's cast, and the speaker of each speech."""
