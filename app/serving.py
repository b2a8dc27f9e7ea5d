"""Who can reach the dashboard, and what follows from that."""

import streamlit as st

from mbay_core.cli._app import is_loopback


def server_paths_allowed() -> bool:
    """Whether pages may read this machine's paths: not if others can connect, however it was started."""
    return is_loopback(st.get_option("server.address") or "")
