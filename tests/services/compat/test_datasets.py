"""Data that Kedro's datasets and Keelway's both work on."""

import json
import subprocess

from keelway_plugins.datasets.partitions import IncrementalDataset
from tests.services.programs import program

READ_AND_CONFIRM = """
import json, sys
from kedro_datasets.partitions import IncrementalDataset
dataset = IncrementalDataset(path=sys.argv[1], dataset="text.TextDataset")
names = list(dataset.load())
dataset.confirm()
print(json.dumps(names))
"""


def test_each_goes_on_from_the_others_checkpoint_and_only_keelway_reads_late_files(tmp_path):
    def kedro():
        command = [program("python", tool="kedro"), "-c", READ_AND_CONFIRM, tmp_path]
        return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])

    def keelway():
        dataset = IncrementalDataset(path=tmp_path, dataset="text.TextDataset")
        names = list(dataset.load())
        dataset.confirm()
        return names

    for engine, arriving, read in [
        (kedro, "b", "b"),
        (keelway, "d", "d"),
        (kedro, "ce", "e"),
        (keelway, "f", "cf"),
        (kedro, "", ""),
    ]:
        for name in arriving:
            (tmp_path / name).write_text(name)
        assert engine() == list(read)
