"""Choosing rows and blending sets."""
