import json
import os

import pytest

from kh_app.server.api import build_api
from kh_app.server.examples import with_examples
from kh_app.server.tokens import Grant
from tests.support.serving import running_server


def test_whatever_must_be_given_has_an_example_and_no_parameter_is_one_that_swagger_would_make_up():
    paths = with_examples(build_api(None, None, Grant(), None).openapi(), {})["paths"]
    for operation in (operation for methods in paths.values() for operation in methods.values()):
        body = operation.get("requestBody", {}).get("content", {}).get("application/json")
        assert body is None or "example" in body, operation["operationId"]
        for parameter in operation.get("parameters", ()):
            place, schema = (operation["operationId"], parameter["name"]), parameter["schema"]
            assert ("example" in parameter) == bool(parameter.get("required")), place
            assert schema.get("type") != "object", place
            assert "contentMediaType" not in schema, place
            assert "anyOf" not in schema or "default" in schema, place


@pytest.mark.slow
def test_the_examples_name_what_the_caller_can_read_unless_the_schema_is_open_to_anyone(hub):
    hub.sources["docs"]["workspaces"] = ["staff"]
    hub.dataset["interests"] = {"staff": {"sources": ["docs"], "about": {"leave": "Holiday of a team"}}}
    hub.catalog["datasets"] = {"handbook": hub.dataset, "other": {"recipe": hub.dataset["recipe"]}}
    hub.save()
    hub.write_pages(2)
    hub.ingest()
    hub.kh("withdraw", "record:1", "--dataset", "handbook", "--yes")
    with running_server(hub) as server:
        tried = []
        for path, methods in server.http.get("/openapi.json").json()["paths"].items():
            for method, operation in methods.items():
                if method != "get" and not path.endswith(("/search", "/feedback")):
                    continue  # a write needs a token
                given = {"path": {}, "query": {}}
                for parameter in operation.get("parameters", ()):
                    if "example" in parameter:
                        given[parameter["in"]][parameter["name"]] = parameter["example"]
                body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")
                response = server.http.request(method, path.format(**given["path"]), params=given["query"], json=body)
                assert response.is_success, (method, path, response.text)
                tried.append(path)
        assert {"/documents/{id}/diff", "/workspaces/{workspace}/digest", "/feedback"} <= set(tried)

    grants = {"staff": {"write": ["docs"]}, "other": {}}
    os.environ["KH_SERVE_TOKENS"] = json.dumps(
        [{"token": name * 4, "workspaces": [name], **grant} for name, grant in grants.items()]
    )
    with running_server(hub) as server:

        def examples(token):
            reply = server.http.get("/openapi.json", headers={"Authorization": f"Bearer {token}"} if token else {})
            operations = [
                each for methods in reply.raise_for_status().json()["paths"].values() for each in methods.values()
            ]
            given = {
                each["name"]: each.get("example")
                for it in operations
                for each in it.get("parameters", ())
                if "example" in each
            }
            return given["id"], given["workspace"], given["source"], '"handbook"' in reply.text

        assert examples(None) == examples("wrong") == (1, "example", "inbox", False)
        assert examples("other" * 4) == (1, "example", "inbox", True)
        assert examples("staff" * 4) == (2, "staff", "docs", True)
