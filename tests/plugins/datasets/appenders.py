"""Appends batches to one CSV file from many threads and processes, some of which are killed.

Its arguments are a catalog entry as JSON, and a seed. It prints `began BATCH` before a save that
is killed at a random moment, and `saved BATCH` after each save that returned.
"""

import json
import os
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pandas as pd

from keelway.io import AbstractDataset
from keelway_plugins.datasets.appending import Addition
from keelway_plugins.datasets.storage import journal


def batch(name):
    """The rows of a batch, with its columns in an order of its own."""
    chance = random.Random(name)
    rows = range(chance.choice([1, 3, 400]))
    frame = pd.DataFrame({"batch": name, "row": rows, "note": f'"{name}",\n{"x" * 40}'})
    return frame[chance.sample(list(frame), 3)]


def append(entry, name):
    AbstractDataset.from_config("log", entry).save(batch(name))
    os.write(1, f"saved {name}\n".encode())


def die(*_, **__):
    os.kill(os.getpid(), signal.SIGKILL)


def in_threads(entry, name, chance):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda number: append(entry, f"{name}-{number}"), range(6)))


def killed_inside_a_save(entry, name, chance):
    append(entry, f"{name}-first")

    def write_a_part(descriptor, content):
        os.write(descriptor, content[: chance.choice([chance.randrange(len(content)), None])])
        die()

    if "://" in entry["filepath"]:
        Addition.bytes_after = die
    else:
        journal.write_all = write_a_part
    append(entry, f"{name}-killed")


def killed_at_any_moment(entry, name, chance):
    append(entry, f"{name}-first")
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, chance.uniform(0.001, 0.1))
    for number in count():
        os.write(1, f"began {name}-{number}\n".encode())
        append(entry, f"{name}-{number}")


def main(entry, seed):
    chance = random.Random(seed)
    works = [in_threads] * 2 + [killed_inside_a_save] * 3 + [killed_at_any_moment] * (seed % 2 * 2)
    chance.shuffle(works)
    children = {}
    for number, work in enumerate(works):
        if not (child := os.fork()):
            work(entry, f"p{number}", random.Random(f"{seed} {number}"))
            os._exit(0)
        children[child] = work
        time.sleep(chance.choice([0, 0, 0.02]))
    for child, work in children.items():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == 0 if work is in_threads else status < 0, (work, status)


if __name__ == "__main__":
    # Imported once, and not in each child.
    AbstractDataset.from_config("log", json.loads(sys.argv[1]))
    main(json.loads(sys.argv[1]), int(sys.argv[2]))
