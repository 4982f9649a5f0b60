"""From rows to a training set: split, tag, choose, blend and export."""
