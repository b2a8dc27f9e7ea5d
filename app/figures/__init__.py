"""Tables in, Plotly figure out. No Streamlit here."""
