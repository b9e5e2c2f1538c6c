"""From this machine's cache to one node: whatever its preparation says that it lacks."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..render.downloads import Download
from ..spec import Node, Plan
from ..transport import Step, StepFailed
from ..transport.tar_stream import Contents
lazy from ..transport.cache import Stored
lazy from ..transport.web import DownloadFailed, NoAnswer
lazy from .supply import LINUX, Supply

type Lacking = dict[str, list[str]]


class Courier(NamedTuple):
    run: Callable[[Step], str]
    send: Callable[[Step, Contents], None]
    """Puts files into the host's inbox."""
    report: Callable[[str], None]


def deliver(plan: Plan, node: Node, preparation: Step, files: Mapping[str, Download], courier: Courier) -> None:
    """`files` are by their names in the inbox. A host that lacks nothing costs one question."""
    questions = ["files"]
    while questions:
        lacking: Lacking = {"file": [], "image": [], "packages": [], "platform": [], "ask": []}
        for line in courier.run(preparation.with_values(ASK=questions.pop())).splitlines():
            kind, _, value = line.strip().partition("=")
            lacking.get(kind, []).append(value)
        if not (lacking["file"] or lacking["image"] or (lacking["packages"] and plan.spec.downloads.pack)):
            return
        try:
            contents = _gather(Supply(plan), lacking, files, lambda line: courier.report(f"{node.name}: {line}"))
        except DownloadFailed as failure:
            raise StepFailed(node.name, preparation.name, str(failure)) from None
        if contents:
            size = sum(content.stat().st_size for content in contents.values() if isinstance(content, Path))
            courier.report(f"{node.name}: receiving {math.ceil(size / 2**20)} MiB from this machine's cache")
            courier.send(preparation, contents)
        # The next question needs the files. A node that downloads those itself pulls its own images too.
        if all(name in contents for name in lacking["file"]):
            questions = lacking["ask"]


def _gather(supply: Supply, lacking: Lacking, files: Mapping[str, Download], report: Callable[[str], None]) -> Contents:
    [platform] = lacking["platform"] or [LINUX]
    wanted: dict[str, Callable[[], Stored | None]] = {}
    for name in lacking["file"]:
        wanted[name] = partial(supply.file, files[name].url, files[name].checksum_url)
    for reference in lacking["image"]:
        wanted[reference.replace("/", "+").replace(":", "=")] = partial(supply.image, reference, platform)
    for distribution in lacking["packages"]:
        wanted["packages"] = partial(supply.packages, distribution)
    with ThreadPoolExecutor(8) as pool:
        jobs = {name: pool.submit(get) for name, get in wanted.items()}
    contents, unanswered = dict[str, Path | bytes](), []
    for name, job in jobs.items():
        if isinstance(job.exception(), NoAnswer):
            unanswered.append(job.exception())
        elif stored := job.result():
            contents[name] = stored.path
            if name in files:
                contents[f"{name}.sums"] = stored.digest.encode()
        elif supply.pack:
            report(f"warning: the pack has no packages for {lacking['packages'][0]}, so it uses its own repositories")
    if unanswered:
        # A mirror may be on the nodes' network only.
        report(f"warning: it must download for itself, since this machine {unanswered[0]}")
    return contents
