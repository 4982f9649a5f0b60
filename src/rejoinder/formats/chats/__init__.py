"""Chat logs in the layouts that users bring, as conversations."""
