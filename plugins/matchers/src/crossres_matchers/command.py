"""An outside face engine, run as a program."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from crossres import (
    Array,
    CrossresError,
    Images,
    State,
    Templates,
    Unavailable,
    params,
    scratch_folder,
)
from crossres.numerics.pixels import to_bytes, to_pillow

_LENGTH_BYTES = 4  # A row of template values starts with the template's length.
_LOG_TAIL = 600


@attrs.frozen
class Command:
    """An outside engine, such as a licensed one, behind a small program that you write.

    The program runs without a shell, in its own folder, with one of two endings to its arguments:

    ``enrol PICTURES TEMPLATES``
        For each ``N.png`` in the first folder, write ``N.template`` in the second, in any format.
        Write none, or an empty one, for a picture that the engine cannot enrol.
    ``compare PROBES GALLERY SCORES``
        For each pair of an ``N.template`` in the first folder and an ``M.template`` in the second,
        write a line ``N,M,score`` to the file, in any order. Higher is closer.

    Attributes
    ----------
    program
        The executable, or the script that `launcher` runs.
    launcher
        What comes before the program, such as ``["python3"]`` or ``["java", "-jar"]``.
    arguments
        What comes after it.
    files
        Other files or folders that the scores depend on. The program, the launcher and every
        argument that names a file count already.
    timeout
        Seconds that one call may take.
    template_bytes
        The size of the largest template.
    """

    runs_programs: ClassVar[bool] = True
    thread_safe: ClassVar[bool] = True

    program: Path
    launcher: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    timeout: float = params.number(600.0, above=0, at_most=10**6)
    template_bytes: int = params.number(16384, at_least=1, at_most=2**20)

    def prepare(self) -> list[Path]:
        executable, *words = self._command()
        for file in self.files:
            if not file.exists():
                raise Unavailable(f"command needs {file}, which does not exist")
        named = [self.program.parent / word for word in words]
        # Path.is_file raises on an argument too long for a name, such as a licence key.
        return [Path(executable), *filter(os.path.isfile, named), *self.files]

    def enrol(self, state: State, images: Images) -> Templates:
        values = np.zeros((len(images), _LENGTH_BYTES + self.template_bytes), dtype=np.uint8)
        with _workspace("pictures", "templates") as (pictures, templates):
            for number, picture in enumerate(to_bytes(images)):
                to_pillow(picture).save(pictures / f"{number}.png", compress_level=1)
            self._run("enrol", pictures, templates)
            written = set(templates.iterdir())
            for number, row in enumerate(values):
                if (file := templates / f"{number}.template") in written:
                    self._pack(file, row)
                    written.remove(file)
            if written:  # Misnamed templates would otherwise pass for failures to enrol.
                raise self._fault(
                    "enrol", f"wrote {min(written).name}, not N.template for an N.png"
                )
        return Templates(values, np.asarray(values[:, :_LENGTH_BYTES].any(axis=1)))

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        with _workspace("probes", "gallery") as (searched, enrolled):
            for folder, rows in [(searched, probes), (enrolled, gallery)]:
                for number, row in enumerate(rows):
                    end = _LENGTH_BYTES + int.from_bytes(row[:_LENGTH_BYTES].tobytes())
                    (folder / f"{number}.template").write_bytes(row[_LENGTH_BYTES:end].tobytes())
            scores = searched.with_name("scores.csv")
            self._run("compare", searched, enrolled, scores)
            return self._read_scores(scores, len(probes), len(gallery))

    def _command(self) -> list[str]:
        words = [*self.launcher, str(self.program), *self.arguments]
        first, *rest = words
        if (executable := shutil.which(first)) is None:
            remedy = "Install it" if self.launcher else "Make it executable, or set launcher"
            raise Unavailable(f"command cannot run {first}: no such executable. {remedy}.")
        return [str(Path(executable).absolute()), *rest]

    def _run(self, step: str, *paths: Path) -> None:
        # A pipe would stay open for as long as any child of the program lives.
        with paths[0].with_name("log").open("w+b") as log:
            try:
                process = subprocess.Popen(
                    [*self._command(), step, *paths],
                    cwd=self.program.parent,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise self._fault(step, f"could not start: {error.strerror}") from error
            try:
                status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                late = f"took over {self.timeout:g} seconds and was stopped; raise timeout"
                raise self._fault(step, late) from None
            finally:
                _stop(process)
            if status:
                log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
                output = log.read().decode(errors="replace").strip()
                raise self._fault(step, f"ended with status {status}: {output or 'no output'}")

    def _pack(self, file: Path, row: Array) -> None:
        size = file.stat().st_size
        if size > self.template_bytes:
            limit = f"template_bytes is {self.template_bytes}, so raise it"
            raise self._fault("enrol", f"wrote a template of {size} bytes; {limit}")
        content = size.to_bytes(_LENGTH_BYTES) + file.read_bytes()
        row[: len(content)] = np.frombuffer(content, dtype=np.uint8)

    def _read_scores(self, file: Path, probes: int, gallery: int) -> Array:
        try:
            with warnings.catch_warnings(action="ignore"):  # An empty file is reported below.
                lines = np.loadtxt(file, "i8,i8,f8", delimiter=",", encoding="utf-8-sig", ndmin=1)
            places = np.ravel_multi_index((lines["f0"], lines["f1"]), (probes, gallery))
        except (OSError, ValueError) as error:
            raise self._fault("compare", f"wrote no file of N,M,score lines: {error}") from error
        scores = np.full(probes * gallery, np.nan)
        scores[places] = lines["f2"]
        if len(lines) != len(scores) or not np.isfinite(scores).all():
            wanted = f"one finite score for each of {probes} x {gallery} pairs"
            raise self._fault("compare", f"wrote {len(lines)} lines; it must write {wanted}")
        return scores.reshape(probes, gallery)

    def _fault(self, step: str, what: str) -> CrossresError:
        # Arguments are left out: they may hold a licence key, and messages end up in reports.
        return CrossresError(f"{shlex.join([self.program.name, step])} {what}")


@contextmanager
def _workspace(*names: str) -> Iterator[list[Path]]:
    """Yield new folders inside a temporary one that only its owner can read."""
    with scratch_folder() as root:
        folders = [Path(root, name) for name in names]
        for folder in folders:
            folder.mkdir()
        yield folders


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End a program that is still running, and on POSIX the processes that it started."""
    if process.poll() is None:
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
