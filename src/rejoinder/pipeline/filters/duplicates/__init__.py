"""Find duplicates by fingerprints, and verify each."""
