"""The book: its chapters, and the scripts that execute and illustrate them."""
