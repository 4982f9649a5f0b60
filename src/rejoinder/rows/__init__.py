"""What flows between steps: the typed records, their lineage and their grades."""
