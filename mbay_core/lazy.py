"""Lets a package offer names without importing their modules until they are used."""

import ast
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def lazy_exports(init_file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Return `__getattr__`, `__dir__` and `__all__` for the package whose `__init__.py` is `init_file`.

    The package offers the names that the file imports under `if TYPE_CHECKING:`, so readers, type checkers
    and Python share one list. Thanks to the delay, `mbay --help` and the first screen do not wait for torch.
    """
    statements = ast.parse(Path(init_file).read_bytes()).body
    imports = next(statement.body for statement in statements if isinstance(statement, ast.If))
    homes = {
        alias.name: str(statement.module)
        for statement in imports
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"{Path(init_file).parent.name} has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)

    return get, lambda: sorted(homes), sorted(homes)
