"""The open project and its results, as every page sees them."""
