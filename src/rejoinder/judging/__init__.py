"""Judging a model by what it says."""
