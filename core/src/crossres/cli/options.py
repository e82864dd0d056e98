"""The arguments and options that several commands share."""

from pathlib import Path

import click

# Each command says for itself what is wrong with a path, and one bad file need not stop the others.
PATH = click.Path(readable=False, path_type=Path)

allow_programs = click.option(
    "--allow-programs", is_flag=True, help="Let the model run the program that it names."
)
as_csv = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
aspect = click.option(
    "--aspect",
    metavar="RATIO",
    help="The true shape: the screen's, such as 16:9 or 4:3, or a pixel's width over its height.",
)
boxes = click.option(
    "--box",
    "boxes",
    multiple=True,
    metavar="X,Y,W,H[@TIME]",
    help="Search only for the face in this box, and follow it in a video. May be repeated.",
)
encoding = click.option("--encoding", help="That of a manifest, such as cp1250, if it is in doubt.")
experiment = click.argument("experiment", type=PATH, metavar="EXPERIMENT.toml")
html = click.option(
    "--html", type=PATH, metavar="FILE", help="Write a page with each probe beside its candidates."
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(0),
    help="Worker processes: one a core by default; 0 works in this process.",
)
layout = click.option("--layout", help="How the folder names its files.")
model = click.argument("model", type=PATH)
no_align = click.option("--no-align", is_flag=True, help="The pictures are crops already.")
no_cache = click.option("--no-cache", is_flag=True, help="Reuse no earlier work, and keep none.")
no_faces = click.option("--no-faces", is_flag=True, help="Leave out every picture of a face.")
out = click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to write in.")
probes = click.argument("probes", type=PATH, nargs=-1, required=True)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="A parameter of the method. May be repeated.",
)
strangers = click.option(
    "--strangers", metavar="SOURCE", help="Other people's faces, to measure the thresholds with."
)
trust_labels = click.option(
    "--trust-labels", is_flag=True, help="Ask no questions about who the pictures show."
)
