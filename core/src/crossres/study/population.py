"""Reading the faces of an experiment: only those that its protocol can use."""

import attrs

from crossres.errors import ConfigError
from crossres.faces.catalogue import read_catalogue
from crossres.faces.faces import Faces, listing
from crossres.faces.spec import DataSpec
from crossres.faces.survey import Progress
from crossres.methods.fingerprint import Fingerprints
from crossres.recognition.protocols.population import Population, populate, rows_in_use
from crossres.storage.cache import Cache
from crossres.study.experiment.schema import Experiment


def load_population(
    experiment: Experiment, cache: Cache, prints: Fingerprints, progress: Progress
) -> Population:
    """Read an experiment's test set and training set."""
    listed, training, protocol = listing(experiment.data), experiment.training, experiment.protocol
    _check_sizes(experiment, listed.spec)
    used = rows_in_use(list(listed.subjects), list(listed.roles), listed.pairs, protocol)
    test = Faces.of(listed.take(used), cache, prints, progress)
    if isinstance(training, DataSpec):
        if training.size not in (None, test.side):
            raise ConfigError(
                f"training.size is {training.size}; it must equal the data's, {test.side}"
            )
        catalogue = read_catalogue(attrs.evolve(training, size=test.side))
        training = Faces.of(catalogue, cache, prints, progress)
    return populate(test, training, protocol, cache, prints.core())


def _check_sizes(experiment: Experiment, spec: DataSpec) -> None:
    if max(experiment.sizes) > spec.side:
        raise ConfigError(
            f"sizes holds {max(experiment.sizes)}, but the gallery is {spec.side} px; "
            "no probe may be larger than that"
        )
