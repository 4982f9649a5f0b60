"""Pretraining, annealing and fine-tuning."""
