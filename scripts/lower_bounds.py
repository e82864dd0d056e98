"""Print each runtime dependency pinned at its declared lower bound, as constraints for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
for requirement in project["project"]["dependencies"]:
    print(requirement.replace(">=", "=="))
