"""The starter model, the demo corpus and the logo."""
