import pytest

from bucketfm.features.batch import with_text_ids
from bucketfm.logs.duck import connect
from bucketfm.logs.layout import Layout
from bucketfm.logs.store import LogStore
from bucketfm.spec import check_spec
from bucketfm.storage import Location


class Folder:
    """A folder of raw files, and what bucketfm reads from it."""

    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def partition(self, day, content, table="log"):
        self.write(f"{table}/dt={day}/part.csv", content)
        self.write(f"{table}/dt={day}/_SUCCESS", "")

    def store(self, files="log.csv", source=None, sides=(), storage=None, **columns):
        settings = {
            "name": "model",
            "source": {"files": files, **(source or {})},
            "columns": {"label": "click", **columns},
            "side_tables": sides,
            "platform": {"storage": storage or str(self.path / ".storage")},
        }
        return LogStore(check_spec(settings, "test", self.path))

    def rows(self, store, window=None):
        """The canonical rows by column, under the user's names."""
        days = store.days(window)
        schema = store.schema(days)
        with connect(store.loader.shelf.folder) as connection:
            table = with_text_ids(connection.sql(store.log(schema, days)).to_arrow_table(), schema)
        return {schema.names.get(name, name): values for name, values in table.to_pydict().items()}

    def read(self, content, name="log.csv", **settings):
        self.write(name, content)
        return self.rows(self.store(name, **settings))

    def layout(self, store):
        days = store.days(None)
        schema = store.schema(days)
        sides, model = Location(str(self.path / ".sides")), Location(str(self.path / ".model"))
        store.keep_side_tables(schema, days, sides)
        Layout.of(store.spec, schema, sides).save(model)
        return Layout.load(model)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """For property tests, which need one for each example."""
    return lambda: Folder(tmp_path_factory.mktemp("log"))
