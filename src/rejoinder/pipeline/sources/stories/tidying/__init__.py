"""Take out of a scraped story what is not the story."""
