"""Steps, the cache and the workers that run them."""
