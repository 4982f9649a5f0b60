"""The loop detector. Start at `detector.py`."""
