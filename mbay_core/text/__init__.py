"""Tokens, languages and vocabularies."""
