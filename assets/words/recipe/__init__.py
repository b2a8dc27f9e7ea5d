"""The recipe of the table of English word classes."""
