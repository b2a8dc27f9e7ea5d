"""What topics, classifiers and the map all do with embeddings."""
