"""Steps that drop rows of any source: by language, and as duplicates."""
