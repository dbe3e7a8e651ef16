subjects:
  nodes:
    make: |
      n = <node>
      m = <node>
    call: |
      n.name, n.short_name, n.namespace, n.tags, n.confirms
      n.inputs, n.outputs, n._func_name, n._name
      str(n)
      re.sub("0x[0-9a-f]+", "", repr(n))
      n == m, n != m, n == 3, len({n, m, copy.copy(n)})
      n < m
      n < 3
      n = n.tag(<tags>)
      n.func = <function>
      n.run(<values>)
      n.run(dict.fromkeys(n.inputs, <data>))
      n(**dict.fromkeys(n.inputs, <data>))
      n.preview()
      pickle.loads(pickle.dumps(n)) == n
  pipelines:
    make: |
      p = <pipeline>
      q = <pipeline>
    call: |
      names(p), p.inputs(), p.outputs(), p.all_inputs(), p.all_outputs(), p.datasets()
      [sorted(map(str, group)) for group in p.grouped_nodes]
      {key.name: sorted(map(str, it)) for key, it in p.node_dependencies.items()}
      names(p + q), names(p | q)
      names(p - q), names(p & q)
      p = p + <operand>
      p = p - <operand>
      p = p & <operand>
      names(sum([p, q]))
      p == q, p == p
      p = p.tag(<tags>)
      p = Pipeline(p, namespace=<namespace>, inputs=<mapping>, outputs=<mapping>)
      p = pipeline([p], namespace=<namespace>, parameters=<parameters>, tags=<tags>)
      p = Pipeline(p, namespace=<namespace>, prefix_datasets_with_namespace=False)
      names(p.<slice>(<dataset>))
      names(p.<slice>(<dataset>, <dataset>))
      names(p.<slice>())
      names(p.only_nodes(<step>)), names(p.from_nodes(<step>)), names(p.to_nodes(<step>))
      names(p.only_nodes_with_tags("t")), names(p.only_nodes_with_tags())
      names(p.only_nodes_with_namespaces([<step>]))
      names(p.filter(<filter>=[<step>]))
      names(p.filter(tags=["t"], from_inputs=[<dataset>]))
      p.describe(), p.describe(names_only=False)
      {it["name"]: it | {"tags": set(it["tags"])} for it in json.loads(p.to_json())["pipeline"]}
      re.sub("0x[0-9a-f]+", "", repr(p))
      [(it.name, it.type, it.nodes, sorted(it.dependencies)) for it in p.group_nodes_by(<group>)]
      names(copy.deepcopy(p)), names(pickle.loads(pickle.dumps(p)))
  catalogs:
    make: |
      c = <catalog>
    call: |
      sorted(c.keys()), len(c), sorted(c), <key> in c
      sorted(map(kind, c.values())), sorted(name for name, _ in c.items())
      kind(c[<key>])
      kind(c.get(<key>))
      kind(c.get(<key>, fallback_to_runtime_pattern=True))
      c[<key>] = <dataset_or_data>
      c.load(<key>)
      c.save(<key>, <data>)
      c.exists(<key>)
      c.release(<key>)
      c.confirm(<key>)
      sorted(c.filter(name_regex=<regex>))
      sorted(c.filter(type_regex=<regex>))
      sorted(c.filter(by_type=<by_type>))
      (c.get_type(<key>) or "").rpartition(".")[2]
      c == c, bool(c)
      c.config_resolver.list_patterns(), c.config_resolver.match_dataset_pattern(<key>)
      sorted(c.to_config()[0]), c.to_config()[1]
      isinstance(c, CatalogProtocol)
  datasets:
    make: |
      d = <built>
    call: |
      d.load()
      d.save(<data>)
      d.exists()
      d.release()
      re.sub(r"ke\w+\.io\.", "", repr(d))
      d == d, d == copy.copy(d)
      kind(copy.deepcopy(d)), kind(pickle.loads(pickle.dumps(d)))
      d._pretty_repr(<description>).partition("(")[2]
      kind(d._logger)
  versions:
    make: |
      d = Note("n.txt", Version(<version>, <saved>))
    call: |
      d.load()
      d.save(<data>)
      d.resolve_load_version(), str(d._get_load_path())
      d.resolve_save_version(), str(d._get_save_path())
      d._fetch_latest_load_version()
      d.release()
      d.list_versions(), d.list_versions(full_path=False)
  loaders:
    make: |
      write("conf/base/parameters.yml", <yaml>)
      write("conf/local/parameters.yml", <yaml>)
      write("conf/base/globals.yml", "root: /r")
      write("conf/base/catalog.yml", "a: {type: MemoryDataset}")
      c = OmegaConfigLoader("conf", <env>, <runtime>, base_env="base", default_run_env="local", <loader_option>)
    call: |
      c["parameters"]
      c[<kind>]
      c.get(<kind>, "none")
      <kind> in c, sorted(c.keys()), len(c)
      c[<kind>] = {"given": 1}
      c.config_patterns, c.env, c.base_env, c.default_run_env, c.runtime_params, c.conf_source
      c.config_patterns["extra"] = ["parameters*"]
      write("conf/base/parameters_more.yml", <yaml>)
      OmegaConf.create({"p": <reference>}).p
      c._register_new_resolvers({"twice": lambda x: x * 2})
      copy.deepcopy(c)["catalog"]
  runners:
    make: |
      p = <runnable>
      c = DataCatalog({"a": <source>, "b": <source>})
      r = <runner>
      h = Listener()
    call: |
      loaded(r.run(p, c))
      sorted(r.run(p, c, listening(h), "id")), sorted(h.heard)
      sorted(r.run(p, c, hook_manager=<manager>))
      sorted(r.run(Pipeline([]), c))
      sorted(r.run(p, DataCatalog()))
      r._is_async, kind(r._logger)
      c["a"] = Box(<data>)
  validators:
    make: |
      c = DataCatalog.from_config({"a": {"type": "call_subjects.Box", "validator": <validator>}})
    call: |
      c.load("a")
      c.save("a", <number>)
      c.validators, sorted(c.validator_specs)
      c.validation_enabled = <switch>
      verdict(validate_dataset(c, <key>))
      verdict(validate_dataset(c, "a", <number>, on=<mode>))
      validate_dataset(c, "a", <number>).raise_if_failed()
      {name: verdict(it) for name, it in validate_catalog(c).items()}
      len(preflight_check(c.validator_specs))
      resolve_validator(c.validator_specs["a"]).validate(<number>)
      ValidatorSpec.from_dataset_config("a", <validator>).to_config()
      CallableValidator(positive).validate(<number>)
      repr(instantiate_model("m", <fields>, <model>))
      repr(ParameterValidator({"p": Pipeline([Node(takes_model, "params:m", "b")])}).validate_raw_params({"m": <fields>}))

words:
  function: |
    same
    pair
    anything
    partial(pair, y=1)
    --
    constant
    fails
    named
  node: |
    Node(<function>, <inputs>, <outputs>, name=<name>, tags=<tags>, namespace=<namespace>)
    node(<function>, <inputs>, <outputs>, confirms=<confirms>)
    --
    Node("same", "a", "b")
    Node(same, "a")
  inputs: |
    "a"
    ["a"]
    {"x": "a"}
    "params:p"
    "a@csv"
    --
    None
    []
    ""
    ["a", "a"]
    ["a", 3]
    {"x": 3}
    ("a",)
    3
    "a.b"
  outputs: |
    "b"
    ["b"]
    ["b", "c"]
    {"k": "b"}
    None
    --
    "a"
    []
    ["b", "b"]
    ["b", 3]
    {"b"}
    "b@x@y"
    "b.c"
  name: |
    None
    "first"
    "x.y-z"
    --
    ""
    "two words"
    3
  tags: |
    None
    "t"
    ["t", "u"]
    {"u"}
    --
    "two words"
    3
  namespace: |
    None
    "n"
    "n.m"
    --
    ""
    "two words"
  confirms: |
    None
    "a"
    ["a", "z"]
  data: |
    1
    "text"
    [1, 2]
    {"k": 1}
    --
    None
  values: |
    {"a": 1}
    {"a": 1, "z": 2}
    {}
    None
    [1]
  dataset: |
    "a"
    "b"
    "c"
    "d"
    --
    "n.b"
    "b@csv"
    "params:p"
  step: |
    "one"
    "two"
    "three"
    "n"
  pipeline: |
    Pipeline([<one>, <two>, <three>])
    Pipeline([<two>, Pipeline([<one>])], tags=<tags>)
    pipeline((<one>, <three>))
    --
    Pipeline([])
    Pipeline(None)
    Pipeline(<one>)
    Pipeline([<one>, <one>])
  one: |
    Node(same, "a", "b", name="one", tags=<tags>)
    Node(pair, ["a", "params:p"], "b", name="one", namespace=<namespace>)
    --
    Node(same, "d", "b", name="one")
    Node(same, "a", "b@csv", name="one")
  two: |
    Node(same, "b", "c", name="two")
    Node(same, "a", "c", name="two", confirms="a")
    --
    Node(same, "b@frame", "c", name="two")
    Node(same, "a", "b", name="two")
  three: |
    Node(pair, ["b", "c"], "d", name="three", namespace=<namespace>)
    Node(same, "c", None, name="three")
    --
    Node(same, "a", "d", name="three", confirms="a")
    Node(same, "a", "d", name="one")
  operand: |
    Pipeline([<two>])
    Pipeline([])
    0
    None
    [<one>]
  mapping: |
    None
    None
    <dataset>
    {<dataset>}
    {<dataset>: "z"}
    --
    [<dataset>]
  parameters: |
    None
    "p"
    {"params:p": "params:q"}
    {"p": "q"}
    {"z"}
  slice: |
    from_inputs
    to_outputs
    only_nodes_with_inputs
    only_nodes_with_outputs
  filter: |
    from_nodes
    to_nodes
    node_names
    node_namespaces
    tags
  group: |
    None
    "namespace"
    "none"
    "memory"
  key: |
    "a"
    "b"
    "x_raw"
    "missing"
  catalog: |
    DataCatalog.from_config({"a": <entry>, "b": <entry>}, {"login": {"user": "u"}})
    DataCatalog.from_config({"a": <entry>, "{name}_raw": <factory>}, {"login": {"user": "u"}})
    DataCatalog.from_config({"a": <versioned>}, None, <load_versions>, <saved>)
    DataCatalog({"a": <source>, "b": <built>})
    DataCatalog({"a": <built>}, save_version=<version>)
    --
    DataCatalog()
    DataCatalog.from_config(None)
    DataCatalog({"a": Box()}, CatalogConfigResolver({"a": {"type": "MemoryDataset"}}))
  entry: |
    {"type": "MemoryDataset"}
    {"type": "call_subjects.Box", "content": 1}
    {"type": Box}
    {"type": "call_subjects.Note", "filepath": "plain.txt", "credentials": "login"}
    {"type": "CachedDataset", "dataset": {"type": "call_subjects.Box"}}
    --
    {}
    {"filepath": "x"}
    {"type": "nowhere.Dataset"}
    {"type": "call_subjects.same"}
    {"type": "call_subjects.Duck"}
    {"type": "call_subjects.Box", "colour": 1}
    {"type": "call_subjects.Note"}
    {"type": "call_subjects.Box", "versioned": True}
    "MemoryDataset"
    None
  factory: |
    {"type": "call_subjects.Note", "filepath": "{name}.txt"}
    {"type": "MemoryDataset"}
    --
    {"type": "call_subjects.Note", "filepath": "{other}.txt"}
    {"filepath": "{name}.txt"}
  versioned: |
    {"type": "call_subjects.Note", "filepath": "v.txt", "versioned": True}
  load_versions: |
    None
    {"a": EARLY}
    --
    {"missing": EARLY}
  version: |
    None
    EARLY
  saved: |
    EARLY
    LATE
  built: |
    MemoryDataset()
    MemoryDataset(<data>, copy_mode=<copy_mode>)
    Box()
    Note("n.txt")
    Note("w.txt", Version(None, <saved>))
    CachedDataset(Box())
    --
    CachedDataset(3)
    CachedDataset({"type": "call_subjects.Box", "versioned": True})
    AbstractDataset()
  copy_mode: |
    None
    "assign"
    "deepcopy"
  source: |
    MemoryDataset(1)
    Box()
    Duck()
    mock()
    mock(MagicMock)
    mock(spec=AbstractDataset)
    --
    MemoryDataset()
  dataset_or_data: |
    <built>
    <data>
  description: |
    {"a": 1, "b": None}
    {"path": PurePosixPath("x"), "args": {"z": 1, "a": "text"}}
    {}
  regex: |
    "^a"
    "Box|Note"
    "memory"
    re.compile("B", re.I)
    --
    "("
  by_type: |
    Box
    [Note, MemoryDataset]
    AbstractDataset
  yaml: |
    "a: 1"
    "b: {c: 2}"
    "a: ${globals:root}"
    "e: ${runtime_params:a, 5}"
    "f: ${custom:x}"
    ""
    --
    "a: [1"
    "- 1"
    "a: ${nowhere}"
    "a: ${unknown:x}"
    "a: ${unknown:'x y'}"
    "a: ${oc.env:HOME}"
    "a: ${globals:nowhere}"
    "a: ${runtime_params:nowhere}"
    "a: '${'"
    "a: ${a}"
  env: |
    None
    "local"
    "base"
    --
    "prod"
  runtime: |
    None
    {"a": 9}
    {"b": {"d": 3}}
    {"b.c": 3}
  loader_option: |
    custom_resolvers={"custom": lambda x: x.upper()}
    custom_resolvers={"custom": lambda x: x.upper()}, merge_strategy={"parameters": "soft"}
    --
    custom_resolvers={"custom": lambda x: x.upper()}, merge_strategy={"parameters": "gentle"}
    colour=1
  kind: |
    "parameters"
    "catalog"
    "globals"
    "credentials"
    "extra"
  reference: |
    "${globals:root}"
    "${globals:nowhere, 3}"
    "${custom:x}"
    "${unknown:x}"
  runnable: |
    Pipeline([Node(same, "a", "m", name="one"), Node(<function>, "m", "z", name="two")])
    Pipeline([Node(pair, "a", ["m", "z"], name="one"), Node(same, "m", None, name="two")])
    Pipeline([Node(pair, ["a", "b"], "z", name="one")])
    --
    Pipeline([Node(lambda x: None, "a", "z", name="one")])
    Pipeline([Node(same, "a", "z", name="one", confirms="a")])
  runner: |
    SequentialRunner(is_async=<switch>)
    ThreadRunner(<workers>)
    LoopRunner()
    PoolRunner(<switch>)
    --
    AbstractRunner()
    SequentialRunner(max_workers=2)
    ParallelRunner(0)
  workers: |
    None
    2
    --
    0
    -1
  manager: |
    None
    _create_hook_manager()
    MagicMock()
  switch: |
    True
    False
  validator: |
    "call_subjects.positive"
    "call_subjects.AtMost"
    {"class": "call_subjects.AtMost", "options": {"most": <number>}}
    {"class": "call_subjects.positive", "on": [<mode>], "severity": <severity>}
    {"class": "call_subjects.positive", "enabled": <switch>, "skip_load_after_save": <switch>}
    --
    "nowhere.check"
    "positive"
    {"on": ["load"]}
    {"class": "call_subjects.AtMost", "options": {"colour": 1}}
    {"class": "call_subjects.AtMost", "colour": 1}
    3
  number: |
    -1
    3
    50
  mode: |
    "load"
    "save"
    --
    "never"
  severity: |
    "error"
    "warn"
    --
    "loud"
  fields: |
    {"depth": 3}
    {"depth": "3"}
    {}
    3
  model: |
    Model
    Plain
    --
    dict
