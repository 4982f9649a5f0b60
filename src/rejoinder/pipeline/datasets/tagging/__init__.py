"""What an exchange does, what it is about and how good it is."""
