import pytest
from harness import Runner


def pytest_addoption(parser):
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda"])


def pytest_configure(config):
    config.addinivalue_line("markers", "cuda: needs a GPU")
    config.addinivalue_line("markers", "host: does not depend on the back end")


def pytest_collection_modifyitems(config, items):
    on_gpu = config.getoption("--backend") == "cuda"
    if on_gpu:
        items[:] = [item for item in items if not item.get_closest_marker("host")]
    for item in items:
        if item.get_closest_marker("cuda") and not on_gpu:
            item.add_marker(pytest.mark.skip(reason="needs a GPU: make test-gpu"))


@pytest.fixture
def fdtd(request, tmp_path):
    return Runner(tmp_path, request.config.getoption("--backend"))
