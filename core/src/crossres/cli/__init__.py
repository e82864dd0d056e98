"""The command line: a thin layer over the Python API. Commands import their work when called."""

import codecs
import gc
import io
import signal
import sys
import threading

import click

from crossres.cli import cache, conformance, data, identify, plugins, study, watchlist
from crossres.cli.terminal import ARGUMENTS
from crossres.errors import CrossresError

_PLAIN = str.maketrans({"†": "+", "±": "+/-", "\N{EN DASH}": "-"})


class _Commands(click.Group):
    """Lists the commands in the order of their use, and ends as a shell expects after Ctrl-C."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[ARGUMENTS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)


app = _Commands(
    help="Compare methods that recognise low-resolution faces. "
    "A synthesized face is a guess, never evidence.",
    context_settings={"show_default": True},
)
click.version_option(package_name="crossres", message="crossres %(version)s")(app)
for command in (
    study.demo,
    study.run,
    study.report,
    study.latex,
    data.data,
    study.export_probes,
    watchlist.fit,
    watchlist.enrol,
    watchlist.info,
    watchlist.synthesize,
    identify.identify,
    identify.compare,
    plugins.plugins,
    conformance.check,
    conformance.new_plugin,
    cache.cache,
):
    app.add_command(command)


def main() -> None:
    """Run a command. Exit with 1 if a cell or an input failed, and 2 for wrong usage."""
    gc.set_threshold(50_000)  # Imports make many objects, and next to no garbage.
    sys.unraisablehook = _keep_interrupt
    codecs.register_error("crossres", _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="crossres")
    try:
        app(prog_name="crossres")
    except (CrossresError, OSError) as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(error.exit_status if isinstance(error, CrossresError) else 1)
    finally:
        gc.freeze()  # The process is ending, and a last search for garbage would only delay that.


def _keep_interrupt(dropped: "sys.UnraisableHookArgs") -> None:
    """Repeat a Ctrl-C that came in a finalizer or a callback of FFmpeg, where Python drops it."""
    if dropped.exc_type is KeyboardInterrupt:
        again = threading.Timer(0.02, signal.raise_signal, [signal.SIGINT])
        again.daemon = True
        again.start()
    else:
        sys.__unraisablehook__(dropped)


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    """Replace characters that the console's encoding lacks."""
    assert isinstance(error, UnicodeEncodeError)
    plain = error.object[error.start : error.end].translate(_PLAIN)
    return plain.encode("ascii", "backslashreplace").decode(), error.end
