"""A hub as a Dagster component, for `dg scaffold defs`."""

import re
from pathlib import Path

import dagster as dg
from pydantic import BaseModel, Field

from kh_app.dagster_setup.factory import build_definitions
from kh_core.catalog import file

_NEW_CATALOG = """\
datasets:
  default:
    sources:
      documents: {folder: documents}
"""


class ScaffoldOptions(BaseModel):
    home: str | None = Field(default=None, description="The hub's folder. By default, a new one in hubs/.")


class HubScaffolder(dg.Scaffolder[ScaffoldOptions]):
    """Writes the component's defs.yaml, and starts a hub unless its folder has one."""

    @classmethod
    def get_scaffold_params(cls) -> type[ScaffoldOptions]:
        return ScaffoldOptions

    def scaffold(self, request: dg.ScaffoldRequest[ScaffoldOptions]) -> None:
        # The hub lies outside defs/, where Dagster would import its Python files and a wheel would ship its data.
        name = re.sub(r"[^A-Za-z0-9_]", "_", request.target_path.name)
        home = request.params.home or f"hubs/{name}"
        folder = _folder(request.project_root or Path.cwd(), home)
        if not (folder / file.FILE_NAME).exists():
            (folder / "documents").mkdir(parents=True, exist_ok=True)
            (folder / file.FILE_NAME).write_text(_NEW_CATALOG, encoding="utf-8")
            with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
                ignored.write("\n# The servers' data and passwords.\n.kh/\n")
        dg.scaffold_component(request, {"home": home, "key_prefix": name})


@dg.scaffold_with(HubScaffolder)
class KnowledgeHubComponent(dg.Component, dg.Model, dg.Resolvable):
    """A Knowledge Hub: the assets, jobs and sensors that keep its corpus in step with the sources in its kh.yaml."""

    home: str | None = Field(
        default=None, description="The folder with kh.yaml, from the project's root. By default, KH_HOME."
    )
    key_prefix: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z0-9_]+$",
        description="Keeps the hub's assets, jobs and resources apart from the others in the code location.",
    )
    shards: int = Field(default=1, ge=1, description="How many steps conversion and embedding are each split into.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        home = None if self.home is None else _folder(context.project_root, self.home)
        return build_definitions(home, key_prefix=self.key_prefix, executor=None, shards=self.shards)


def _folder(project_root: Path, home: str) -> Path:
    return (project_root / Path(home).expanduser()).absolute()
