"""A reader for each kind of file. Each gives a table of text cells, or the text of one document."""
