"""The peers' own Python environments, made on first need."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "benchmarks" / "peers"
CACHE = ROOT / ".bench_cache"
PROGRAMS = Path(sys.executable).parent


def peers_python(local: bool) -> Path:
    """The local model lives apart: LangChain imports PyTorch wherever it finds it, which would slow its start."""
    folder = ROOT / (".venv-peers-local" if local else ".venv-peers")
    requirements = PEERS / ("requirements-local.txt" if local else "requirements.txt")
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if installed.exists() and installed.read_text() == requirements.read_text():
        return python
    print(f"Installing the peers into {folder.name}", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
    # pip for PyTorch, because only pip follows a machine's own setting for a CPU build.
    # uv is to copy, as pip does: LlamaIndex's splitter uses NLTK, which does not read hard-linked data files.
    installer: list[str | Path] = (
        [python, "-m", "pip", "install"]
        if local
        else [PROGRAMS / "uv", "pip", "install", "--compile-bytecode", "--link-mode=copy", "--python", python]
    )
    subprocess.run([*installer, "--quiet", "-r", requirements], check=True)
    installed.write_text(requirements.read_text())
    return python
