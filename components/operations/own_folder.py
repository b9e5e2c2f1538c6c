"""kubehatch's private folder beside a project, which Git is told to pass over."""

from pathlib import Path

NAME = ".kubehatch"


def make_in(project: Path) -> Path:
    (folder := project / NAME).mkdir(0o700, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder
