"""Installing conda-forge packages without a conda client."""

import asyncio

lazy import rattler


def install(prefix, *specs, dependencies=True):
    asyncio.run(_install(prefix, specs, dependencies))


async def _install(prefix, specs, dependencies):
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    if not dependencies:
        names = {spec.partition("=")[0] for spec in specs}
        records = [record for record in records if record.name.normalized in names]
    await rattler.install(records, prefix, show_progress=False)
