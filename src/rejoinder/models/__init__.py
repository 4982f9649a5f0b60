"""Endpoints, checkpoints and the call journal."""
