"""Chat logs: convert them, find their loops and repair those."""
