"""Files to documents and parallel text."""
