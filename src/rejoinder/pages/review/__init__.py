"""The local page on which people grade rows."""
