"""A run on the screen: live rows on a terminal, and plain lines in a log."""

import signal
import sys
import time
from typing import Self

import typer
from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ..automation import Event, Message, Preview, Result, StepEnded, StepStarted
from ..spec import Problem, SettingsError
from .tables import print_plan, print_table


class Display:
    def __init__(self, ask: bool) -> None:
        self._ask, self._began = ask, time.monotonic()
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._rows: dict[str, tuple[str, float | None]] = {}
        """By node: what it does, and since when if it still does."""
        self._said: dict[str, str] = {}
        self._spinner = Spinner("dots")
        self._live = Live(console=self._console, get_renderable=self._table, transient=True, refresh_per_second=4)

    def __enter__(self) -> Self:
        self._interrupt = signal.getsignal(signal.SIGINT)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        signal.signal(signal.SIGINT, self._interrupt)

    def confirm(self, preview: Preview) -> bool:
        self._live.stop()
        print_plan(preview)
        if self._ask and preview.has_changes:
            if not sys.stdin.isatty():
                raise SettingsError([Problem("--yes", "is needed when there is no terminal to ask on")])
            if not typer.confirm("Go ahead?"):
                return False
        # Ctrl-C reaches Pulumi too. It must be left to finish its steps and write its state.
        signal.signal(signal.SIGINT, self._wind_down)
        return True

    def _wind_down(self, *_: object) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        self.show(Message(None, "letting the running steps end; press Ctrl-C again to abandon them", warning=True))

    def show(self, event: Event) -> None:
        who = event.node or "cluster"
        match event:
            case StepStarted(step=step):
                self._rows[who], self._said[who], line = (step, time.monotonic()), "", step
            case StepEnded(step=step, seconds=seconds, succeeded=succeeded):
                line = f"{step} {'done' if succeeded else 'FAILED'} in {seconds} s"
                if self._rows.get(who, ("",))[0] == step:
                    self._rows[who], self._said[who] = (line, None), ""
            case Message(text=text, warning=warning):
                self._said[who], line = text, f"{'warning: ' * warning}{text}"
        if self._console.is_interactive and not isinstance(event, Message):
            self._live.start()
        elif not (self._live.is_started and isinstance(event, Message) and event.node and not event.warning):
            self._console.print(f"{time.monotonic() - self._began:6.1f}s  {who}: {line}", soft_wrap=True)

    def timings(self, result: Result) -> None:
        steps: dict[str, list[str]] = {}
        for step in result.steps:
            steps.setdefault(step.node or "cluster", []).append(f"{step.step} {step.seconds} s")
        if steps:
            print()
            print_table(("NODE", "STEPS"), ((who, ", ".join(times)) for who, times in steps.items()))
        print("".join(f"\nwarning: {warning}" for warning in result.warnings))

    def _table(self) -> Table:
        table, rows, said = Table.grid(padding=(0, 2)), dict(self._rows), dict(self._said)
        for who in rows | said:
            doing, since = rows.get(who, ("", None))
            clock = f" {time.monotonic() - since:.0f} s" if since else ""
            table.add_row(self._spinner if since else "", who, f"{doing}{clock}", Text(said.get(who, ""), "dim"))
        return table
