"""Tells the calls that read or write storage from their look-alikes."""

import ast
import re
from collections.abc import Iterable, Iterator

from keelway_policies.model.python.call_graph import CallGraph, Definition, local_names
from keelway_policies.model.repository.python_file import PythonFile

# The first argument of these is where they read or write, unless `_PLACE_COMES_SECOND` says no.
_FUNCTIONS = re.compile(
    r"""open | (io|codecs|gzip|bz2|lzma|tarfile|shelve|smart_open|rasterio|PIL\.Image)\.open
    | ((geo|modin\.|pyspark\.)?pandas|polars|dask\.dataframe|duckdb|ibis)\.(read|scan)_\w+
    | pandas\.(ExcelFile|ExcelWriter|HDFStore|to_pickle) | zipfile\.ZipFile | h5py\.File
    | numpy\.(load|save|savez|savez_compressed|loadtxt|savetxt|genfromtxt|fromfile|memmap)
    | (joblib|torch)\.(load|dump|save) | scipy\.(io|sparse)\.(loadmat|savemat|load_npz|save_npz)
    | pyarrow\.(parquet|feather|csv|orc|json|dataset)\.((read|write)_\w+|dataset)
    | pyarrow\.parquet\.Parquet(File|Writer|Dataset)
    | xarray\.(open|load)_\w+ | cv2\.im(read|write) | matplotlib\.pyplot\.im(read|save)
    | (tensorflow\.)?keras\.(models|saving)\.load_model | openpyxl\.load_workbook
    | deltalake\.(DeltaTable|write_deltalake) | awswrangler\.\w+\.(read|to)_\w+
    | shutil\.(copy|copy2|copyfile|copytree|move|rmtree|make_archive|unpack_archive)
    | os\.(remove|unlink|rename|replace|listdir|scandir|walk) | glob\.i?glob
    | urllib\.request\.urlretrieve | (sqlite3|duckdb)\.connect | sqlalchemy\.create_engine
    | fsspec\.(open|open_files|filesystem|get_mapper|(core\.)?url_to_fs)""",
    re.VERBOSE,
)
_PLACE_COMES_SECOND = re.compile(
    r"joblib\.dump|torch\.save|pandas\.to_pickle|pyarrow\.\w+\.write_\w+"
)
# These open a way to storage, whatever they are given.
_CLIENTS = re.compile(
    r"""(s3fs\.S3|gcsfs\.GCS|adlfs\.AzureBlob|pyarrow\.fs\.\w+)FileSystem | pymongo\.MongoClient
    | (psycopg2?|pymysql|pyodbc|oracledb|(mysql|snowflake)\.connector)\.connect
    | google\.cloud\.(storage|bigquery)\.Client | azure\.storage\.\w+\.\w+Client(\.from_\w+)?
    | (kedro_datasets|keelway_plugins\.datasets)\.[\w.]+Data[sS]et""",
    re.VERBOSE,
)
_AWS_STORAGE = {"s3", "dynamodb", "athena", "redshift-data"}
# Without a place, most of these return text.
_METHODS = re.compile(
    r"to_(csv|json|parquet|pickle|excel|feather|hdf|sql|orc|stata|html|xml|markdown|latex|gbq|netcdf|zarr|file)"
    r"|(write|sink)_(csv|json|ndjson|parquet|ipc|excel|avro|delta|database|image|html)"
    r"|savefig|tofile|save_(model|weights|pretrained)|saveAsTable|insertInto"
)
_PATH_METHODS = {
    "read_text",
    "read_bytes",
    "write_text",
    "write_bytes",
    "unlink",
    "iterdir",
    "rglob",
}
# Of the clients of S3, Google Cloud Storage and Azure, wherever the client was made.
_OBJECT_METHODS = re.compile(
    r"(get|put|copy|delete)_object|(up|down)load_(file|fileobj|blob|(from|to|as)_\w+)"
)
_LOOKS_LIKE_PATH = re.compile(r"/|\.[a-z]\w{0,6}$")
_SPARK_ENDS = {"load", "save", "csv", "json", "parquet", "orc", "text", "table", "jdbc", "start"}
_PLACE_KEYWORDS = re.compile(
    r"\w*(path|file|fname|buf|dir|url|uri)\w*|name|excel_writer|io|source|fp|f|where|database|con"
)
_NOT_STORAGE = re.compile(
    r"io\.(BytesIO|StringIO)|tempfile\.\w+|sys\.std(out|err|in)|os\.devnull|__file__"
    r"|importlib\.resources\.\w+|pyarrow\.Buffer(Reader|OutputStream)"
)
_IN_MEMORY = {":memory:", "sqlite://", "sqlite:///:memory:"}
_BUFFER_NAMES = re.compile(r"(\w+_)?(buf|buffer|stream)")


def is_storage_function(dotted: str) -> bool:
    return bool(_FUNCTIONS.fullmatch(dotted) or _CLIENTS.fullmatch(dotted))


def storage_calls(
    function: Definition, inside: list[ast.AST], graph: CallGraph
) -> Iterator[tuple[ast.Call, str]]:
    """Each with the name of what it calls."""
    file, local = function.file, local_names(function, inside)
    for call in (node for node in inside if isinstance(node, ast.Call)):
        # As in `map(pd.read_csv, paths)`.
        for given in map(file.qualified, call.args[:1]):
            if (
                given.partition(".")[0] not in local
                and "." in given
                and _FUNCTIONS.fullmatch(given)
            ):
                yield call, given
        dotted = file.qualified(call.func)
        if dotted.partition(".")[0] in local:
            dotted = ""
        name, place = _access(call, dotted, file)
        if (
            name
            and not graph.resolve(file, dotted)
            and not (place and _is_harmless(place, function, inside))
        ):
            yield call, name


def _access(call: ast.Call, dotted: str, file: PythonFile) -> tuple[str, ast.expr | None]:
    """What is called and the place that it is given, or no name if it leaves storage alone."""
    place = _place(call, 1 if _PLACE_COMES_SECOND.fullmatch(dotted) else 0)
    if _CLIENTS.fullmatch(dotted):
        return dotted, None
    if _FUNCTIONS.fullmatch(dotted):
        return ("" if place is None and dotted.endswith(".connect") else dotted), place
    if not isinstance(call.func, ast.Attribute):
        return "", None
    method, receiver = call.func.attr, call.func.value
    chain = {getattr(it, "attr", None) or getattr(it, "id", "") for it in _links(receiver)}
    if (
        method in ("client", "resource")
        and getattr(_place(call, 0, "service_name"), "value", None) in _AWS_STORAGE
    ):
        return f"boto3.{method}", None
    if method in _PATH_METHODS or (method == "open" and _has_path(receiver, file)):
        return method, receiver
    if _OBJECT_METHODS.fullmatch(method):
        return method, None
    if method in _SPARK_ENDS and chain & {"read", "write", "readStream", "writeStream"}:
        return method, place
    if method == "table" and any("spark" in name.lower() for name in chain):
        return "spark.table", None
    if method == "save" and "catalog" not in chain and place:
        texts = (str(it.value) for it in ast.walk(place) if isinstance(it, ast.Constant))
        return (method if any(map(_LOOKS_LIKE_PATH.search, texts)) else ""), place
    return (method if place and _METHODS.fullmatch(method) else ""), place


def _place(call: ast.Call, index: int, keyword: str = "") -> ast.expr | None:
    named = (
        it.value
        for it in call.keywords
        if it.arg == keyword or (it.arg and _PLACE_KEYWORDS.fullmatch(it.arg))
    )
    place = call.args[index] if len(call.args) > index else next(named, None)
    return None if isinstance(place, ast.Constant) and place.value is None else place


def _links(node: ast.expr) -> Iterator[ast.expr]:
    """`spark`, `read` and `format` in `spark.read.format("csv")`."""
    while isinstance(node, ast.Attribute | ast.Call):
        yield node
        node = node.value if isinstance(node, ast.Attribute) else node.func
    yield node


def _has_path(node: ast.expr, file: PythonFile) -> bool:
    """Whether it looks like a path or a file system."""
    names = (
        file.qualified(it) for it in ast.walk(node) if isinstance(it, ast.Name | ast.Attribute)
    )
    return any(re.search(r"(?i)(path|file|dir|folder|\bfs)$", name) for name in names)


def _is_harmless(place: ast.expr, function: Definition, inside: list[ast.AST]) -> bool:
    """Whether the place is in memory, is temporary, or is a file of the package itself."""
    file, pending, names, texts = function.file, [place], set(), set()
    for expression in pending:
        for node in ast.walk(expression):
            if isinstance(node, ast.Constant):
                texts.add(str(node.value))
            elif isinstance(node, ast.Name | ast.Attribute) and file.qualified(node) not in names:
                names.add(name := file.qualified(node))
                pending += list(_values_of(name, inside)) or _values_of(name, file.tree.body)
    if not texts.isdisjoint(_IN_MEMORY):
        return True
    # A path from `__file__` may well lead up to the project's data.
    if any("://" in text or re.search(r"(^|/)data(/|$)", text) for text in texts):
        return False
    is_buffer = len(pending) == 1 and _BUFFER_NAMES.fullmatch(getattr(place, "id", ""))
    return bool(is_buffer) or any(map(_NOT_STORAGE.fullmatch, names))


def _values_of(name: str, nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    for node in nodes:
        if isinstance(node, ast.Assign) and any(
            getattr(it, "id", "") == name for it in node.targets
        ):
            yield node.value
        elif isinstance(node, ast.AnnAssign) and getattr(node.target, "id", "") == name:
            yield from filter(None, [node.value])
        elif isinstance(node, ast.withitem) and getattr(node.optional_vars, "id", "") == name:
            yield node.context_expr
