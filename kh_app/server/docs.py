"""`/docs`: Swagger UI from an installed package, so that it needs no other host."""

from importlib.resources import files

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse, Response

_FILES = ("swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png")
PATHS = ("/docs", *(f"/docs/{name}" for name in _FILES))
"""They hold nothing of the hub's, and a browser sends no token for a page, so they need none."""
_POLICY = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"
# The schema's examples are those of the caller, so it is fetched again whenever the token changes.
_FOLLOW_TOKEN = b"""<script>
let token;
ui.getStore().subscribe(async () => {
  const given = ui.authSelectors.authorized().getIn(["token", "value"]);
  if (given === token) return;
  token = given;
  const reply = await fetch("openapi.json", {headers: given ? {Authorization: `Bearer ${given}`} : {}});
  const schema = await reply.text();
  if (reply.ok && given === token) ui.specActions.updateSpec(schema);
});
</script></body>"""


def add_docs(api: FastAPI) -> None:
    @api.get(PATHS[0], include_in_schema=False)
    def docs() -> Response:
        # Relative addresses also hold behind a proxy that adds a prefix.
        script, style, icon = (f"docs/{name}" for name in _FILES)
        page = get_swagger_ui_html(
            openapi_url="openapi.json",
            title=api.title,
            swagger_js_url=script,
            swagger_css_url=style,
            swagger_favicon_url=icon,
            swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        )
        body = bytes(page.body).replace(b"</body>", _FOLLOW_TOKEN)
        return HTMLResponse(body, headers={"Content-Security-Policy": _POLICY})

    for name in _FILES:
        _add_file(api, name)


def _add_file(api: FastAPI, name: str) -> None:
    path = str(files("fastapi_swagger.resources") / name)
    api.add_api_route(f"/docs/{name}", lambda: FileResponse(path), name=name, include_in_schema=False)
