import pytest

pytest.register_assert_rewrite(
    *(f"tests.sequences.{kind}_actions" for kind in ("project", "topic", "label", "tone"))
)
