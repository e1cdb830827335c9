from pathlib import Path

import pytest
import torch

import pycroq

pytest_plugins = ["pytester"]


@pytest.fixture(scope="session")
def corpus():
    return Path(__file__).parents[2] / "corpus"


@pytest.fixture(scope="session")
def path():
    return Path(__file__).with_name("kernels.co")


@pytest.fixture(scope="session")
def interpreted(path):
    return pycroq.load(path)


@pytest.fixture(scope="session", params=["interpreted", "cpu", *["cuda"] * torch.cuda.is_available()])
def way(request):
    return request.param


@pytest.fixture(scope="session")
def device(way):
    return "cuda" if way == "cuda" else "cpu"


@pytest.fixture(scope="session")
def kernels(path, way):
    return pycroq.load(path, arch="cpu" if way == "cpu" else None)
