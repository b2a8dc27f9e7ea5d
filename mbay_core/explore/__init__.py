"""Questions about a corpus and its topics: the map, search, trends, tables and the report."""
