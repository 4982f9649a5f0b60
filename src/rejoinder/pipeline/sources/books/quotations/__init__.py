"""Quotation marks: the convention that a book follows, and the stretches that they enclose."""
