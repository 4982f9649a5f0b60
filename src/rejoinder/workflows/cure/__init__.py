"""Cure a looping model: play, find loops, train, judge, and again."""
