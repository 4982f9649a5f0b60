"""The steps, in the order that data meets them: sources, datasets, training, evaluation."""
