"""A stand-in for an identity provider: it signs JWTs, and publishes its key on a loopback site."""

import json
import threading
import time
from contextlib import contextmanager

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

ISSUER, AUDIENCE = "https://login.example.org/", "knowledge-hub"


class Issuer:
    def __init__(self, site, path="/keys"):
        self._key = ec.generate_private_key(ec.SECP256R1())
        public = ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True) | {"kid": "first", "use": "sig"}
        self.jwks_url = site.serve(path, json.dumps({"keys": [public]}), "application/json")
        self.options = ["--jwt-issuer", ISSUER, "--jwt-audience", AUDIENCE, "--jwks-url", self.jwks_url]

    def token(self, key_id="first", **claims):
        """A claim that is None is left out."""
        claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": time.time() + 600} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, self._key, "ES256", {"kid": key_id})


@contextmanager
def openid_provider(**groups):
    """A real OpenID provider whose users are in those groups. It gives its issuer's URL.

    Its access tokens are opaque as it comes, so it is set to sign them as RFC 9068 has it, for the resource asked for.
    """
    import flask
    import oidc_provider_mock as provider
    from werkzeug.serving import make_server

    def access_token(user, **_):
        key = flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True)
        claims = {"iss": issuer, "sub": user.sub, "aud": flask.request.form["resource"], "exp": time.time() + 600}
        return jwt.encode(claims | user.claims, jwt.PyJWK(key).key, "RS256", {"kid": key["kid"], "typ": "at+jwt"})

    app = flask.Flask(provider.__name__)
    app.config["OAUTH2_ACCESS_TOKEN_GENERATOR"] = access_token
    users = [provider.User(sub=name, claims={"groups": names}) for name, names in groups.items()]
    server = make_server(
        "127.0.0.1", 0, provider.init_app(app, require_client_registration=True, user_claims=users), True
    )
    issuer = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield issuer
    finally:
        server.shutdown()
