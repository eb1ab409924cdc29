"""The task: a date as people write it, to be rewritten as YYYY-MM-DD, a character at a time."""

from __future__ import annotations

import datetime
import random
import string

MONTHS = "january february march april may june july august september october november december"
FORMS = (
    "{day} {month} {year}",
    "{month} {day}, {year}",
    "{day} {month:.3} {year}",
    "{month:.3} {day} {year}",
    "{day}.{number}.{year}",
    "{number}/{day}/{year}",
)
SOURCE_SIGNS = string.ascii_lowercase + string.digits + " ,./"
TARGET_SIGNS = "^$-" + string.digits
START, END = 0, 1


def pairs(count: int, seed: int) -> list[tuple[str, str]]:
    """No date is drawn twice, so any two parts of the list have none in common."""
    draw = random.Random(seed)
    first, last = datetime.date(1900, 1, 1).toordinal(), datetime.date(2099, 12, 31).toordinal()
    made = []
    for date in map(datetime.date.fromordinal, draw.sample(range(first, last + 1), count)):
        month = MONTHS.split()[date.month - 1]
        text = draw.choice(FORMS).format(
            day=date.day, month=month, number=date.month, year=date.year
        )
        made.append((text, date.isoformat()))
    return made
