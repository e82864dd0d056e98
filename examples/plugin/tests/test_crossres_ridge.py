import numpy as np
from crossres_ridge import Ridge
from sklearn import linear_model

from crossres.numerics.pixels import flatten
from crossres.numerics.resize import resize
from crossres.testing import assert_conforms, sample_faces


def test_conforms():
    assert_conforms("ridge")


def test_agrees_with_scikit_learn():
    train, probes = sample_faces(), sample_faces(seed=1)
    lost = flatten(train.high - resize(train.low, (32, 32)))
    peer = linear_model.Ridge(0.1, fit_intercept=False).fit(flatten(train.low).astype(float), lost)
    wanted = flatten(resize(probes.low, (32, 32))) + peer.predict(flatten(probes.low))

    method = Ridge(penalty=0.1)
    found = method.synthesize(method.fit(train, np.random.default_rng(0)), probes.low, (32, 32))
    np.testing.assert_allclose(flatten(found), np.clip(wanted, 0, 1), atol=1e-5)
