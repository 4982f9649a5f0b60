"""Plays: speaker labels, speeches and stage directions."""
