import dagster as dg
import pytest

from kh_app.factory import build_definitions
from kh_app.launcher import Launcher
from tests.support.chat_server import ChatServer


@pytest.fixture
def chat():
    with ChatServer() as server:
        yield server


@pytest.fixture
def tick(hub):
    """Evaluates the curation sensor once, and gives its requests."""

    def evaluate():
        definitions = build_definitions(hub.home)
        with hub.core() as core:
            context = dg.build_sensor_context(
                Launcher(core).instance, definitions=definitions, resources=definitions.resources
            )
            with context:
                return definitions.resolve_sensor_def("curation_sensor").evaluate_tick(context).run_requests

    return evaluate
