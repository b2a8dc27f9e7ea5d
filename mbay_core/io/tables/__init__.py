"""From a table of text cells to documents: its header, and what each column is for."""
