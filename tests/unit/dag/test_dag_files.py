"""DAG files, submit descriptions and condor_submit_dag's options."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.dag.dagman import dag_file, descriptions, places
from poolwatch.dag.submitting import submit_options
from poolwatch.errors import PoolwatchError

FILES = {
    "top.dag": """\
# JOB ghost x.sub
PARENT first CHILD \\
    part
job first "my job.sub" DIR d DONE
JOB inline {
    FINAL = not a node
    error = $(JOB).$(Cluster).$(Process).err
} DIR e
SUBMIT-DESCRIPTION shared @=end
    initialdir = $(place)
    error = $(stem).$(RETRY)
    stem = $(word:none)-x
@end
JOB user shared
VARS ALL_NODES place="p"
VARS user word = "a\\"b"
SPLICE part part.dag DIR s
INCLUDE more.dag
WEAK PARENT part CHILD sub
SCRIPT DEFER 4 9 DEBUG post.log ALL POST user /bin/true
FINAL last x.sub
""",
    "more.dag": "SUBDAG EXTERNAL sub inner.dag\nINCLUDE more.dag\nINCLUDE absent.dag\n",
    "s/part.dag": "JOB a x.sub\nJOB b x.sub DIR t\nJOB c x.sub\nPARENT a CHILD b\n",
    "d/my job.sub": "include : common\nqueue item in (a, b, c, d)\n",
    "d/common": "Error = $(item).$ENV(USER).err\n",
    "d/d.alice.err": "",
    "d/a.alice.err": "",
}


def graph_of(top, files=FILES, saved=str.encode):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(saved(text))
    return dag_file.read([top / "top.dag"], top)


def test_nodes_and_dependencies_are_those_that_dagman_reads(tmp_path):
    graph = graph_of(tmp_path)
    assert list(graph.nodes) == ["first", "inline", "user", "part+a", "part+b", "part+c", "sub", "last"]
    assert (graph.nodes["first"], graph.nodes["part+b"].directory) == (("JOB", "my job.sub", "d", True, False), "s/t")
    parents = {name: list(graph.parents_of(name)) for name in ("part+a", "part+b", "part+c", "sub")}
    assert parents == {"part+a": ["first"], "part+b": ["part+a"], "part+c": ["first"], "sub": ["part+b", "part+c"]}
    assert list(graph.descendants(["first"], set(graph.nodes))) == ["part+a", "part+c", "part+b"]
    assert (graph.with_post_script, graph.script_outputs) == ({"user"}, {("user", "POST"): "post.log"})


def test_a_file_as_windows_saves_it_gives_the_same_dag(tmp_path):
    assert graph_of(tmp_path / "a", saved=lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")) == graph_of(
        tmp_path
    )


def test_several_files_number_their_nodes_and_pins_connect_splices(tmp_path):
    files = {"top.dag": "SPLICE x s.dag\nSPLICE y s.dag\nCONNECT x y\n", "s.dag": "JOB a a\nPIN_IN a 1\nPIN_OUT a 1\n"}
    assert list(graph_of(tmp_path, files).parents_of("y+a")) == ["x+a"]
    assert list(dag_file.read([tmp_path / "s.dag", tmp_path / "top.dag"], tmp_path).nodes) == [
        "0.a",
        "1.x+1.a",
        "1.y+1.a",
    ]


@pytest.mark.parametrize(
    ("node", "path"),
    [("inline", "e/inline.12.3.err"), ("user", 'p/a"b-x.2'), ("first", "d/d.alice.err"), ("last", None)],
)
def test_the_error_file_is_found_through_macros(tmp_path, node, path):
    assert descriptions.error_file(graph_of(tmp_path), tmp_path, node, "12.3", 2) == (path and tmp_path / path)


WORDS = (
    "JOB SPLICE INCLUDE PARENT CHILD WEAK SCRIPT DEBUG POST VARS DONE DIR CONNECT PIN_IN SUBDAG ALL_NODES { } @=a @a"
)


@given(
    st.lists(
        st.lists(st.sampled_from([*WORDS.split(), "a", "b", "top.dag", '"', "\\", "\0", "x" * 300]), max_size=6),
        max_size=6,
    )
)
def test_no_dag_file_breaks_the_reader(tmp_path_factory, lines):
    top = tmp_path_factory.mktemp("odd")
    graph = graph_of(top, {"top.dag": "JOB known x\n" + "\n".join(map(" ".join, lines))})
    assert "known" in graph.nodes
    assert {descriptions.error_file(graph, top, name, "1.0", 0) for name in graph.nodes} == {None}


def test_files_are_found_from_where_the_dag_was_submitted_though_it_has_moved(tmp_path):
    (tmp_path / "my runs").mkdir()
    (tmp_path / "w.out").touch()
    (tmp_path / "my runs/w.dag.condor.sub").write_text(
        "arguments = \"-Dag my' 'runs/w.dag -Dag it''''s.dag -outfile_dir .\"\nenvironment = \"A=b _CONDOR_DAGMAN_LOG=w.out\"\n"
    )
    found = places.of_dag(tmp_path / "my runs/w.dag")
    assert (found.working_directory, found.out_log) == (tmp_path, tmp_path / "w.out")
    assert found.dag_files[1] == tmp_path / "it's.dag"
    assert places.of_dag(Path("w.dag")).working_directory == Path()


@pytest.mark.parametrize("exists", [True, False])
def test_an_absolute_path_was_typed_where_the_submit_files_are(tmp_path, exists):
    graph_of(tmp_path, {"d/w.dag": "JOB a a.sub DIR x\n", "d/w.dag.condor.sub": 'arguments = "-Dag /old/d/w.dag"\n'})
    graph_of(tmp_path, {"x/a.sub": ""} if exists else {})
    found = places.of_dag(tmp_path / "d/w.dag")
    assert (found.working_directory == tmp_path, found.is_guessed) == (exists, not exists)


@pytest.mark.parametrize(
    ("typed", "options", "files"),
    [
        ("w.dag -force", "-force", "w.dag"),
        ("-MaxJobs 2 w.dag v.dag -f", "-MaxJobs 2 -f", "w.dag v.dag"),
        ("w.dag -config v.dag --maxid 3", "-config v.dag -maxid 3", "w.dag"),
        ("-priority -5 -v w.dag -a x=1", "-priority -5 -v -a x=1", "w.dag"),
        ("-later 5 -other w.dag", "-later 5 -other", "w.dag"),
    ],
)
def test_options_are_told_from_files(typed, options, files):
    assert submit_options.split(typed.split(), lambda word: word.endswith(".dag")) == (options.split(), files.split())


@pytest.mark.parametrize(("typed", "said"), [("w.dag -maxjobs", "needs a value"), ("-rem x w.dag", "beside DAGMan")])
def test_what_cannot_work_is_refused(typed, said):
    with pytest.raises(PoolwatchError, match=said):
        submit_options.split(typed.split(), bool)
