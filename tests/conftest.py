import gc
import os

import pytest
from browsers import chromium, quiet_tab
from groundings import labelled
from helpers import ROOT
from hypothesis import settings
from loopback import Server

from stepgraph.compute import devices
from stepgraph.encoders.back_ends.glip import back_end as glip
from stepgraph.encoders.back_ends.owlvit import back_end as owlvit
from stepgraph.encoders.back_ends.vinvl import back_end as vinvl
from stepgraph.encoders.describer import compute_features
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.siglip.matching import _siglip

pytest_plugins = ["shared_runs"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read the user's cache nor report to the user's Prefect server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEPGRAPH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path_factory.mktemp("dvc")))
        patch.setenv("DVC_NO_ANALYTICS", "1")
        patch.delenv("PREFECT_API_URL", raising=False)
        yield


@pytest.fixture(autouse=True)
def unchosen_device(monkeypatch):
    """A device that one test chooses does not reach the next."""
    monkeypatch.setattr(devices, "_chosen", None)


@pytest.fixture(scope="module", autouse=True)
def release_large_networks():
    """The library keeps each network that it loads, and together these take several gigabytes."""
    yield
    caches = [loader for loader in (glip._detector, vinvl._detector, _siglip) if loader.cache_info().currsize]
    # OWL-ViT is used throughout, so it stays. It holds a copy of itself for each precision and `top_k`.
    if owlvit._detector.cache_info().currsize and owlvit._detector()._runner.cache_info().currsize > 1:
        caches.append(owlvit._detector()._runner)
    for cache in caches:
        cache.cache_clear()
    if caches:
        gc.collect()


@pytest.fixture(scope="session")
def mirror():
    """The folder of pinned corpora. Without one, tests on real data skip: none may contact GitHub."""
    folder = os.environ.get("STEPGRAPH_MIRROR")
    if not folder or not (ROOT / folder).is_dir():
        pytest.skip("STEPGRAPH_MIRROR names no folder")
    return (ROOT / folder).resolve()


@pytest.fixture(scope="session")
def beside_mirror(mirror):
    """Find other real data, which may not be committed, by its path from the mirror's parent."""

    def find(name):
        if not (path := mirror.parent / name).exists():
            pytest.skip(f"{name} is not beside the mirror")
        return path

    return find


@pytest.fixture
def site():
    with Server() as server:
        yield server


@pytest.fixture
def elsewhere():
    """A second loopback server, which no source names."""
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def gold(tmp_path_factory):
    """A tiny procedure with drawn photos, spans and boxes."""
    return labelled(tmp_path_factory.mktemp("shots"))


@pytest.fixture(scope="session")
def features(gold):
    return compute_features([gold], FeatureSettings())


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def tab(browser):
    with quiet_tab(browser) as page:
        yield page
