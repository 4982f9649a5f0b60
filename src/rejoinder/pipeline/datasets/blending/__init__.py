"""Mix sets of rows by share."""
