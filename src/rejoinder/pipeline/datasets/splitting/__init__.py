"""Set validation rows aside, with all their kin."""
