"""Sparse coding, dictionary learning, embeddings and search, against their peers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import faiss
import numpy as np
import spams
from sklearn.decomposition import sparse_encode
from threadpoolctl import threadpool_limits

from crossres import Array, Degradation, Faces, Images, Training
from crossres.methods.resolve import resolve
from crossres.numerics.batching import core_count
from crossres.numerics.dictionary import learn_dictionary
from crossres.numerics.distance import cosine, unit_rows
from crossres.numerics.lasso import factor, lasso, objective
from crossres.numerics.pixels import flatten, normalised, shape_of, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.recognizer import Scorer
from crossres_matchers import dlib_graph, dlib_resnet
from for_peers import PEERS, sface_for_opencv
from measuring import AGAINST, against, duration, measure, table, timed

FACES, ATOMS, PENALTY, ITERATIONS = 237, 200, 0.85, 10


def kernels(data: Path, scratch: Path, dlib_python: str) -> str:
    """Return the table of kernels. All but the search use one thread."""
    gallery, probes = _faces(data)

    def rows() -> Iterator[list[str]]:
        with threadpool_limits(1):
            for side in (24, 8):
                known, signals = (_pixels(_shrunk(faces, side)) for faces in (gallery, probes))
                yield from _coding(f"at {side} px, a probe", known, signals, PENALTY)
            yield from _coding("of patches, a patch", _patches(gallery), _patches(probes), 0.2)
            yield _learning(gallery)
            yield _dlib(gallery[:96], scratch, dlib_python)
            yield _sface(gallery[:96], scratch)
        yield _search()

    return table(AGAINST, rows())


def synthesis(data: Path) -> str:
    """Return the table of whole SDSR syntheses from 24 to 96 px, as the paper times them."""
    gallery, probes = _faces(data)
    train = Training(_shrunk(gallery, 24), gallery, np.arange(FACES), np.ones(FACES, bool))
    low = _shrunk(probes, 24)

    def row(levels: int, published: str) -> list[object]:
        atoms = [ATOMS, 160, 120][:levels]
        method = resolve({"name": "sdsr", "atoms": atoms}, "synthesizer")
        state = method.fit(train, np.random.default_rng(0))
        work = partial(method.synthesize, state, shape=shape_of(gallery))
        times = timed(lambda: work(low))[1], timed(lambda: [work(one[None]) for one in low])[1]
        return [levels, str(atoms)[1:-1], *(duration(t / FACES) for t in times), published]

    with threadpool_limits(1):
        header = "Levels", "Atoms", "An image in a batch", "An image alone", "The paper's"
        return table(header, map(row, (1, 2, 3), ("0.42 ms", "0.43 ms", "0.45 ms")))


def _faces(data: Path) -> tuple[Images, Images]:
    faces = Faces.read(data / "lfw-96", align=False)
    firsts = np.unique(faces.subjects, return_index=True)[1][:FACES]
    return to_images(faces.take(firsts).crops()), to_images(faces.take(firsts + 1).crops())


def _shrunk(faces: Images, side: int) -> Images:
    return Degradation().apply(faces, (side, side), np.random.default_rng(0))


def _pixels(faces: Images) -> Array:
    return flatten(faces).astype(np.float64) * 255


def _patches(faces: Images) -> Array:
    """Return about 2,000 pieces of 6 x 6, each with mean 0 and length 1, as `scsr` codes them."""
    pieces = faces[:, :, :, 0].reshape(len(faces), 16, 6, 16, 6)[:, 3::5, :, 3::5].swapaxes(2, 3)
    rows = normalised(pieces.reshape(-1, 6, 6, 1))
    return np.asarray(rows[rows.any(axis=1)])


def _our_dictionary(signals: Array, penalty: float = PENALTY) -> Array:
    rng = np.random.default_rng(0)
    return learn_dictionary(signals, ATOMS, penalty, rng, iterations=ITERATIONS).dictionary


def _spams_lasso(dictionary: Array, signals: Array, penalty: float = PENALTY) -> Array:
    columns, atoms = np.asfortranarray(signals.T), np.asfortranarray(dictionary.T)
    return np.asarray(spams.lasso(columns, atoms, lambda1=penalty, numThreads=1).T.toarray())


def _coding(what: str, known: Array, signals: Array, penalty: float) -> Iterator[list[str]]:
    """Both peers follow the exact path of solutions, so the lower of them is the optimum."""
    dictionary = _our_dictionary(known, penalty)
    solvers = {
        "ours": partial(lasso, dictionary, signals, penalty),
        "SPAMS": partial(_spams_lasso, dictionary, signals, penalty),
        "scikit-learn": partial(
            sparse_encode, signals, dictionary, algorithm="lasso_lars", alpha=penalty
        ),
    }
    costs, times = {}, {}
    for name, solver in solvers.items():
        codes, seconds = timed(solver)
        costs[name] = objective(dictionary, signals, codes, penalty)
        times[name] = seconds / len(signals)
    excess = (costs.pop("ours") / np.min(list(costs.values()), axis=0) - 1).max()
    for peer in costs:
        both, accuracy = (times["ours"], times[peer]), f"Every objective within {excess:.0e}"
        yield against(f"Lasso {what}", peer, both, accuracy, accurate=excess < 1e-4)


def _learning(gallery: Images) -> list[str]:
    """SPAMS takes as many steps as we do, and also works in the span of the signals."""
    signals = _pixels(gallery)

    def theirs() -> Array:
        reduced, axes = factor(signals)
        steps = {"K": ATOMS, "lambda1": PENALTY, "iter": ITERATIONS, "batchsize": FACES}
        atoms = spams.trainDL(np.asfortranarray(reduced.T), numThreads=1, verbose=False, **steps)
        return np.asarray(atoms.T @ axes)

    (ours, our_time), (other, their_time) = timed(partial(_our_dictionary, signals)), timed(theirs)
    costs = [objective(d, signals, _spams_lasso(d, signals), PENALTY).sum() for d in (ours, other)]
    work, accuracy = "Dictionary learning at 96 px", f"Objective {costs[0] / costs[1] - 1:+.0%}"
    return against(work, "SPAMS", (our_time, their_time), accuracy, accurate=costs[0] <= costs[1])


def _dlib(faces: Images, scratch: Path, python: str) -> list[str]:
    """Both sides get finished chips in colour. Neither time includes loading the network."""
    chips = to_bytes(resize(faces, (dlib_graph.SIDE,) * 2)).repeat(3, 3)
    matcher = resolve("dlib", "matcher")
    np.save(scratch / "chips.npy", chips)
    files = dlib_resnet.WEIGHTS.path(), scratch / "chips.npy", scratch / "theirs.npy"
    threads = (f"{name}_NUM_THREADS=1" for name in ("OPENBLAS", "MKL", "OMP"))
    theirs = float(measure("env", *threads, python, PEERS / "dlib_script.py", *files).output)
    embeddings, ours = timed(lambda: matcher.embed({}, chips))
    error = np.abs(embeddings - np.load(files[2])).max()
    times = ours / len(chips), theirs / len(chips)
    return against(
        "A `dlib` embedding", "dlib", times, f"Within {error:.0e}", accurate=error < 1e-4
    )


def _sface(faces: Images, scratch: Path) -> list[str]:
    crops, matcher = to_bytes(resize(faces, (112, 112))).repeat(3, 3), resolve("sface", "matcher")
    cv2.setNumThreads(1)
    peer = cv2.FaceRecognizerSF.create(str(sface_for_opencv(scratch)), "")
    ours, our_time = timed(lambda: np.concatenate([matcher.embed({}, c[None]) for c in crops]))
    theirs, their_time = timed(lambda: np.concatenate([peer.feature(crop) for crop in crops]))
    error = 1 - cosine(ours, theirs).diagonal().min()
    times = (our_time / len(crops), their_time / len(crops))
    return against(
        "An `sface` embedding",
        "OpenCV",
        times,
        f"Cosines within {error:.0e}",
        accurate=error < 1e-3,
    )


def _search() -> list[str]:
    rng = np.random.default_rng(0)
    gallery, probes = (unit_rows(rng.standard_normal((n, 128), np.float32)) for n in (10**6, 1000))
    index = faiss.IndexFlatIP(128)
    index.add(gallery)
    faiss.omp_set_num_threads(core_count())
    (_, theirs), their_time = timed(lambda: index.search(probes, 10))
    enrolled = Gallery(gallery, np.arange(10**6), 10**6)
    searched = Probes(probes, np.arange(1000), 1000)
    ours, our_time = timed(
        lambda: enrolled.search(Scorer(resolve("sface", "matcher"), {}), searched, 10)
    )
    same = np.mean(np.sort(ours.people) == np.sort(theirs))
    work = "The top 10 of 1,000,000 for 1,000 probes, on every core"
    return against(
        work, "faiss", (our_time, their_time), f"{same:.1%} the same", accurate=same > 0.999
    )
