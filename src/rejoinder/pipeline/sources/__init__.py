"""Three ways in: books, stories and chats. None imports another."""
