"""Every function that a background job runs."""
