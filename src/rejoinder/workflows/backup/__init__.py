"""Checksummed copies of what cannot be regenerated."""
