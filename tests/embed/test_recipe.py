import pytest
from pydantic import ValidationError

from kh_core.catalog.recipe import Embedding

OPENAI = {"provider": "openai", "model": "m"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"provider": "openai"}, "needs a `model`"),
        ({"base_url": "http://127.0.0.1/v1"}, "needs `provider: openai`"),
        ({**OPENAI, "file": "model.onnx"}, "needs `provider: local`"),
        ({**OPENAI, "base_url": "localhost:8080"}, "http://"),
        ({**OPENAI, "base_url": ""}, "http://"),
        ({**OPENAI, "api_version": "2024-10-21"}, "base_url"),
        ({**OPENAI, "api_key": "k", "api_key_command": ["true"]}, "not both"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(ValidationError, match=words):
        Embedding(**settings)


@pytest.mark.parametrize("settings", [{}, {**OPENAI, "base_url": "${EMBEDDING_URL}"}])
def test_stored_settings_load_again(settings):
    stored = Embedding(**settings)
    assert Embedding(**stored.model_dump()).space == stored.space


def test_the_way_to_a_model_is_no_part_of_its_vector_space():
    assert Embedding(**OPENAI, base_url="http://127.0.0.1/v1", api_key="k").space == Embedding(**OPENAI).space
    assert Embedding(**OPENAI, dimensions=256).space != Embedding(**OPENAI).space
