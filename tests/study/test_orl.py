"""The published shape of the results, on real faces."""

import crossres


def test_sdsr_wins_at_8_px_and_loses_to_a_matched_gallery():
    table = {"data": {"source": "orl"}, "sizes": [8], "quality": [], "protocol": {"repeats": 2}}
    table["synthesizers"] = [{"name": "sdsr"}]
    table["matchers"] = [{"name": name} for name in ("dlib", "lbp", "lgbp")]
    mean = crossres.run(table, jobs=0).mean
    assert mean("hr", "dlib", 8) >= 0.97
    assert mean("sdsr", "dlib", 8) >= max(0.52, mean("bicubic", "dlib", 8) + 0.35)
    assert mean("sdsr", "dlib", 8) < mean("bicubic-matched", "dlib", 8)
    assert mean("sdsr", "lbp", 8) >= mean("bicubic", "lbp", 8) + 0.15
    assert mean("hr", "lgbp", 8) > mean("hr", "lbp", 8)
