"""The screen that rows pass before any model or output sees them."""
