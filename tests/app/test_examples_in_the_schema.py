from kh_app.server.api import build_api
from kh_app.server.tokens import Grant


def test_whatever_must_be_given_has_an_example_and_no_parameter_is_one_that_swagger_would_make_up():
    paths = build_api(None, None, Grant(), None).openapi()["paths"]
    for operation in (operation for methods in paths.values() for operation in methods.values()):
        body = operation.get("requestBody", {}).get("content", {}).get("application/json")
        assert body is None or "example" in body, operation["operationId"]
        for parameter in operation.get("parameters", ()):
            place, schema = (operation["operationId"], parameter["name"]), parameter["schema"]
            assert ("example" in parameter) == bool(parameter.get("required")), place
            assert schema.get("type") != "object", place
            assert "contentMediaType" not in schema, place
            assert "anyOf" not in schema or "default" in schema, place
