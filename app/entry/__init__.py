"""The script that Streamlit runs, with its settings. Streamlit puts this folder on the import path."""
