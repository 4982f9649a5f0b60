"""Filters, duplicates and the validation split."""
