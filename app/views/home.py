"""The first screen."""

import streamlit as st


def render() -> None:
    st.title("Find topics across languages", anchor=False)
