"""Recipes, running them, and what repeats them."""
