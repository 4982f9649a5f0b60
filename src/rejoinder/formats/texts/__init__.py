"""Books and stories in files of their own: text, web pages, EPUB, Word and PDF."""
