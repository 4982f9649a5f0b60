"""Judge a model by its behaviour: the battery, samples and comparisons."""
