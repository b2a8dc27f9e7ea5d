"""What the pages and the commands work out from topics and labels. Nothing here knows Streamlit."""
