"""Saved projects and background jobs. No Streamlit here."""
