"""The whole of ``fit``, from a builder's faces to a searcher. A study's watchlists use it too."""

from collections.abc import Collection
from typing import NamedTuple

from crossres.errors import InputError
from crossres.faces.faces import Faces
from crossres.recognition.builder import Builder, Enrolment, number_people
from crossres.recognition.calibration.calibrator import Calibrator
from crossres.recognition.calibration.strangers import Strangers
from crossres.recognition.calibration.thresholds import SAMPLE
from crossres.recognition.gallery import Gallery
from crossres.recognition.reader import Reader
from crossres.recognition.recognizer import Recognizer
from crossres.recognition.searcher import Searcher

DEFAULT_FPIR = 0.01


class Assembly(NamedTuple):
    """A searcher, what became of each picture, and the probes that it was calibrated with."""

    searcher: Searcher
    enrolment: Enrolment
    strangers: Strangers


def assemble(
    builder: Builder,
    recognizer: Recognizer,
    fpir: float = DEFAULT_FPIR,
    others: Faces | None = None,
    doubles: Collection[str] = (),
) -> Assembly:
    """Fit a recognizer that compares, enrol the gallery, and find its thresholds.

    `others` are the faces of strangers, and `doubles` the subjects who have a second name.
    """
    ((fitted, enrolment),) = builder.run("Enrolling", recognizer, [builder.whole])
    subjects, owners = number_people(builder.faces.subjects.tolist(), builder.faces.roles.tolist())
    gallery = Gallery.of(enrolment.templates, owners[enrolment.rows], len(subjects))
    if not len(gallery.owners):
        raise InputError("the matcher could enrol none of the gallery's pictures")
    reader = Reader(builder.setup, recognizer.frame, builder.aligner)
    named = list(filter(None, subjects))
    sample = gallery.firsts(min(SAMPLE, len(named)))
    calibrator = Calibrator(fitted, reader, named, sample, doubles, fpir, builder.tools.progress)
    calibration, strangers = calibrator.first(builder, gallery, others)
    return Assembly(Searcher(fitted, reader, gallery, subjects, calibration), enrolment, strangers)
