"""Choose among tagged rows, by quotas, scores and people's grades."""
