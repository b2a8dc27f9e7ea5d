"""What nothing else in the suite would import."""

import pkgutil
from importlib import import_module

import pytest

import mbay_core
from tests import benchmarks

PACKAGES = [own.name for own in pkgutil.iter_modules(mbay_core.__path__, "mbay_core.") if own.ispkg]
BENCHMARKS = [own.name for own in pkgutil.iter_modules(benchmarks.__path__, "tests.benchmarks.")]
OPTIONAL = {"bertopic", "evoc", "model2vec"}  # the extra `benchmarks`


@pytest.mark.parametrize("name", ["mbay_core", *PACKAGES])
def test_every_offered_name_resolves_and_no_submodule_shadows_it(name):
    package = import_module(name)
    # Once imported, a submodule is an attribute of its package, and wins over a lazy name.
    assert not {own.name for own in pkgutil.iter_modules(package.__path__)} & set(package.__all__)
    assert [offered for offered in package.__all__ if not hasattr(package, offered)] == []


@pytest.mark.parametrize("name", BENCHMARKS)
def test_every_benchmark_imports(name):
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"it needs {error.name}")
    assert name.startswith("tests.benchmarks._") or callable(module.main)
