"""Measure what `centred-net` ships, and report on it.

    python scripts/measure_centred.py statistics DATA    # the average face and the whitening
    python scripts/measure_centred.py calibration DATA   # the thresholds and likelihood ratios
    python scripts/measure_centred.py report DATA        # both, on other people

DATA is the folder of test data. The first two write into the plugin's folder of weights. The first
237 people of lfw-photos, the second half of london, and chokepoint take no part in them.
"""

import argparse
from pathlib import Path

from calibration import report
from calibration.material import Maker
from calibration.shipping import write_calibration
from calibration.statistics import write_statistics
from crossres.watchlist.defaults import default_templater


def print_report(maker: Maker, large_set: Path | None) -> None:
    """Print the tables of docs/thresholds.md and docs/evidence.md."""
    scorer, sets = maker.templater.fitted.scorer, list(maker.reported())
    groups, tuning = maker.groups(), next(maker.measured())
    # A gallery of a whole set needs its strangers from elsewhere.
    whole = [sets[0]._replace(name="lfw, with other strangers", kinds=tuning.kinds)]
    whole += [maker.large(large_set)._replace(kinds=groups.kinds)] if large_set else []
    print(report.by_gallery([*sets, *whole], scorer), end="\n\n", flush=True)
    print(report.by_group(groups, scorer, maker.data / "fairface/labels.csv"), end="\n\n")
    print(report.costs(sets, scorer))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=("statistics", "calibration", "report"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="A folder that keeps templates for the next run.")
    parser.add_argument("--large-set", type=Path, help="A folder of 5,000 further people.")
    options = parser.parse_args()
    if options.what == "statistics":
        write_statistics(options.data)
    else:
        maker = Maker(options.data, default_templater(), options.keep)
        if options.what == "calibration":
            write_calibration(list(maker.measured()), maker.templater.fitted.scorer)
        else:
            print_report(maker, options.large_set)
