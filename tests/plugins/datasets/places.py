"""The folders in which the tests of datasets keep their files."""

from pathlib import Path

from keelway.io import AbstractDataset


class Place:
    """A folder, on disk or in a bucket, and the datasets in it."""

    def __init__(self, root, credentials=None):
        self.root = root
        self.access = {"credentials": credentials} if credentials else {}

    def entry(self, type, name, **settings):
        key = "path" if type.startswith("partitions.") else "filepath"
        return {"type": type, key: f"{self.root}/{name}", **self.access, **settings}

    def dataset(self, type, name, load_version=None, save_version=None, **settings):
        entry = self.entry(type, name, **settings)
        return AbstractDataset.from_config("data", entry, load_version, save_version)

    @property
    def fs(self):
        from fsspec.core import url_to_fs

        options = self.access.get("credentials", {})
        return url_to_fs(self.root, use_listings_cache=False, **options)[0]

    def files(self):
        root = self.fs._strip_protocol(self.root)
        return [path.removeprefix(f"{root}/") for path in self.fs.find(root)]

    def read(self, name):
        return self.fs.cat_file(f"{self.root}/{name}")

    def write(self, name, content):
        if "://" not in self.root:
            Path(self.root, name).parent.mkdir(parents=True, exist_ok=True)
        self.fs.pipe_file(f"{self.root}/{name}", content)
