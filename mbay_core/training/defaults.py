"""Defaults that the library and the commands share. Light to import."""

WORDS = 30_000  # the most that a new language gets
EXTEND_EPOCHS = 3
ADAPT_DOCUMENTS = 3  # that a new word must be in
ADAPT_WORDS = 5000  # the most new words of a language
