"""People's grades, kept outside the cache."""
