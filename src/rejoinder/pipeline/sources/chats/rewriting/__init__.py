"""Have a model write a fresh turn at a loop, and judge its drafts."""
