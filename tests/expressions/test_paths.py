import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pagewalk.expressions.paths import compile_path, exists, header_name, read_each, spell, without, without_key

DATA = {
    "a": {"b": 1, "none": None},
    "list": [{"n": 1, "tags": ["x", "y"]}, {"n": 2, "tags": ["z"]}, {"other": 3}],
    "empty": [],
    "byId": {"0": {"n": 5}, "k": {"n": 6}},
    "@odata.nextLink": "next",
    "$values": [7],
    "First Name": "Ann",
    "a/b": {"~": 8},
    "text": "abc",
}
KEYS = st.sampled_from(["a", "b", "0", "a.b"])
JSON = st.recursive(
    st.none() | st.integers(0, 3) | st.just("text"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
PATHS = st.lists(st.sampled_from([".a", ".b", ".0", "[0]", "[-1]", "[]", ".*"]), max_size=4).map(
    lambda steps: "$" + "".join(steps)
)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("$", DATA),
        ("a.b", 1),
        ("$.a.b", 1),
        ("$['a'].b", 1),
        ("list[0].n", 1),
        ("list.1.n", 2),
        ("list[-1].other", 3),
        ("list[].n", [1, 2]),
        ("list[*].n", [1, 2]),
        ("list.n", [1, 2]),
        ("list.tags", ["x", "y", "z"]),
        ("list[].tags[0]", ["x", "z"]),
        ("empty[].n", []),
        ("byId.*", [{"n": 5}, {"n": 6}]),
        ("byId.*.n", [5, 6]),
        ("byId.0.n", 5),
        ('["@odata.nextLink"]', "next"),
        ("@odata.nextLink", "next"),
        ("$values[0]", 7),
        ("First Name", "Ann"),
        ("/list/1/n", 2),
        ("/a~1b/~0", 8),
    ],
)
def test_reads(path, value):
    assert compile_path(path)(DATA) == value
    assert exists(path, DATA)


@pytest.mark.parametrize(
    "path",
    ["x", "a.b.c", "a.none.c", "list[3]", "list[-4]", "list.typo", "text[0]", "text.*", "a[]", "/list/n", "/list/-1"],
)
def test_missing(path):
    assert compile_path(path)(DATA) is None
    assert not exists(path, DATA)


def test_null_exists():
    assert compile_path("a.none")(DATA) is None
    assert exists("a.none", DATA)


@pytest.mark.parametrize(
    "path",
    ["", " ", ".a", "a.", "a..b", "a[", "a]", "a[x]", "a[0]b", 'a["b]', r'["\q"]', "/a~2", "$.", "a." * 200 + "a"],
)
def test_malformed(path):
    with pytest.raises(ValueError, match=r"path|Pointer|quoted"):
        compile_path(path)


def test_header_paths():
    assert header_name("Header: X-Total-Count") == "x-total-count"
    assert header_name("header.total") is None


@pytest.mark.parametrize(
    ("path", "left"),
    [
        ("l.nodes", {"id": 1, "l": {"more": True}}),
        ("l.nodes.n", {"id": 1, "l": {"more": True}}),
        ("l.*", {"id": 1}),
        ("/l/nodes", {"id": 1, "l": {"more": True}}),
        ("nowhere", {"id": 1, "l": {"nodes": [{"n": 1}], "more": True}}),
    ],
)
def test_without_copies(path, left):
    record = {"id": 1, "l": {"nodes": [{"n": 1}], "more": True}}
    assert without(path, record) == left
    assert record["l"]["nodes"]


@settings(max_examples=500)
@given(st.text(alphabet="ab0-$.*[]\"'\\/~ @é", max_size=10))
def test_any_text_is_a_path_or_a_value_error(text):
    try:
        read = compile_path(text)
    except ValueError as error:
        assert str(error)
    else:
        assert read(DATA) is None or exists(text, DATA)


@settings(max_examples=300)
@example("a.b", [{"a": [{"b": 1}, {"b": 2}]}, {"a": []}])
@example("a[].b", [{"a": [{"b": 1}, {"b": None}]}])
@example("a[].b", [{"a": [{"b": [1, 2]}]}])
@example("a[].0", [{"a": [[1], {"0": 2}, "text"]}])
@example("a.b", [{"a": {"b": 1}}, {"a.b": 2}])
@given(PATHS, st.lists(JSON, max_size=3))
def test_a_page_reads_as_its_records_do(path, records):
    assert read_each(path, records) == [compile_path(path)(record) for record in records]


@given(st.lists(st.text(alphabet='a0$.*[]"\\/: é', max_size=4), max_size=3))
def test_any_keys_can_be_spelled(keys):
    data = "found"
    for key in reversed(keys):
        data = {key: data, "other": 1}
    assert compile_path(spell(keys))(data) == "found"


@pytest.mark.parametrize(("path", "is_whole"), [("a", True), ("a[]", True), ("a[0]", False), ("a[].b", False)])
def test_a_key_is_left_out_only_if_the_path_reads_all_of_it(path, is_whole):
    assert ("a" not in without_key(path, {"a": [{"b": 1}], "c": 2})) == is_whole
