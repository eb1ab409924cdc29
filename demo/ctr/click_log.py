"""Makes up a log of advertisements shown and clicked."""

from __future__ import annotations

import csv
import math
import random
from pathlib import Path

SITES, ADS, TOPICS = 40, 60, 4
DEVICES = {"phone": 0.3, "tablet": 0.0, "desktop": -0.4}


def write(path: Path, rows: int, seed: int) -> None:
    """An ad does best on sites of its own topic, which only a model of pairs can learn."""
    world, draw = random.Random(0), random.Random(seed)
    appeal = [world.gauss(0, 0.5) for _ in range(ADS)]
    with open(path, "w", newline="") as file:
        log = csv.writer(file)
        log.writerow(["site", "ad", "device", "visits", "click"])
        for _ in range(rows):
            site, ad = draw.randrange(SITES), draw.randrange(ADS)
            device, visits = draw.choice(list(DEVICES)), int(draw.lognormvariate(2, 1.5))
            logit = appeal[ad] + DEVICES[device] - 0.3 * math.log1p(visits) - 1
            logit += 2.5 if site % TOPICS == ad % TOPICS else 0
            click = draw.random() < 1 / (1 + math.exp(-logit))
            log.writerow([f"site{site}", f"ad{ad}", device, visits, int(click)])
