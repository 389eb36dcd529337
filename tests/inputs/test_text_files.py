"""Lists, CSV and JSON as Windows and spreadsheets save them."""

import json

import pytest
from support import cases, datasets
from support.scoring import strips

SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian, unmarked": lambda text: text.encode("utf-16-be"),
    "blank lines and spaces": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
}
TABLES = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "Excel's hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "capitals": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "title": lambda text: "Exported on Monday, by hand\n,,\n" + text,
    "empty rows and columns": lambda text: text.replace("\n", ",,\n,,,,\n"),
    "spaces": lambda text: text.replace(",", " , "),
}
INDEXES = [
    ("davis16", "truth/ImageSets/2016/val.txt"),
    ("davis17", "truth/ImageSets/2017/val.txt"),
    ("davis17-interactive", "pred/timings.csv"),
    ("ref-davis17-expressions", "truth/davis_text_annotations/Davis17_annot1.txt"),
    ("mosev2", "truth/meta_valid.json"),
    ("ref-ytvos", "truth/valid/meta_expressions.json"),
    ("mevis", "truth/valid_u/mask_dict.json"),
    ("ref-avs", "truth/metadata.csv"),
    ("phrasecut", "truth/refer_test.json"),
    ("phrasecut", "truth/image_data_split.json"),
    ("phrasecut", "truth/name_att_rel_count.json"),
]


@pytest.mark.parametrize(("benchmark", "name"), INDEXES)
def test_index_files_in_every_form(benchmark, name, score, truth, pred, tmp_path):
    cases.build(benchmark, truth, pred, ["bear"])
    expected, clean = score(benchmark).scores, (tmp_path / name).read_text()
    clean = json.dumps(json.loads(clean), indent=1) if name.endswith(".json") else clean
    for form, save in (SAVED | TABLES if name.endswith(".csv") else SAVED).items():
        datasets.write(tmp_path / name, save(clean))
        assert score(benchmark).scores == expected, form


@pytest.mark.parametrize("form", SAVED)
def test_results_json_in_every_form(form, score, truth, pred):
    datasets.referring(truth, {"café": strips("1.", "1.")}, {"café": {"0": [1]}})
    path = datasets.results_json(pred / "results.json", {"café/0": strips("1.", "11")})
    datasets.write(path, SAVED[form](json.dumps(json.loads(path.read_text()), indent=1, ensure_ascii=False)))
    assert score("ref-ytvos", pred=path).column("J") == {"café/0": 0.75}


@pytest.fixture
def videos(truth, pred):
    """The tracks' J: café 1 and 1/2, 0001 has 1/2 and 0, and 1 has 0 and 0."""
    guesses = {"café": "1.22", "0001": "11..", "1": "...."}
    datasets.davis17(truth, dict.fromkeys(guesses, strips(*["1.2."] * 3)))
    datasets.dump(pred, {name: strips(*[frame] * 3) for name, frame in guesses.items()})


@pytest.mark.usefixtures("videos")
class TestLists:
    def test_every_form_gives_the_same_videos_and_signature(self, score, tmp_path):
        forms = [
            "café\n0001",
            "0001\ncafé\n0001\n",
            '"café",,\n"0001";\n,,\n',
            *(s("café\n0001\n") for s in SAVED.values()),
        ]
        results = [score("davis17", videos=datasets.write(tmp_path / "videos.txt", form)) for form in forms]
        assert {result["all"]["J"] for result in results} == {0.5}
        assert len({result.run.signatures["model"] for result in results}) == 1

    def test_a_repeat_in_a_split_list_counts_once(self, score, truth):
        datasets.write(truth / "ImageSets/2017/val.txt", "café\n1\ncafé \n")
        assert score("davis17")["all"]["J"] == 1.5 / 4

    @pytest.mark.parametrize(
        ("content", "saying"),
        [
            ("\n \n", ["videos.txt", "lists no name"]),
            ("0001\n01", ["--videos", ": 01", "café"]),
            ("0001\ncafé".encode("cp1252"), ["videos.txt, line 2", "UTF-8"]),
        ],
    )
    def test_a_bad_list_is_refused(self, content, saying, refused, tmp_path):
        refused("davis17", videos=datasets.write(tmp_path / "videos.txt", content), saying=saying)


@pytest.mark.usefixtures("videos")
class TestSubsets:
    @pytest.mark.parametrize("form", SAVED | TABLES)
    def test_every_form(self, form, score, tmp_path):
        content = (SAVED | TABLES)[form]("video,track,subset\ncafé,,NA\n0001,1,NA\n0001,1,1e5\n")
        result = score("davis17", subsets=datasets.write(tmp_path / "tags.csv", content))
        assert {name: scores["J"] for name, scores in result.scores.items()} == {"all": 1 / 3, "NA": 2 / 3, "1e5": 0.5}

    @pytest.mark.parametrize("track", ["2.0", "2,00", "002", "2E+00"])
    def test_an_id_may_be_written_as_any_whole_number(self, track, score, tmp_path):
        """pandas writes 2.0 in a column that has blanks."""
        result = score("davis17", subsets=datasets.write(tmp_path / "tags.csv", f"video;track;subset\ncafé;{track};a"))
        assert result["a"]["J"] == 0.5 and not result.warnings

    def test_names_that_differ_in_their_spaces_are_one_subset(self, score, tmp_path):
        tags = datasets.write(tmp_path / "tags.csv", "video,subset\ncafé,fast motion\n1,fast\N{NO-BREAK SPACE}motion")
        assert list(score("davis17", subsets=tags).scores) == ["all", "fast motion"]

    def test_rows_that_match_nothing_get_a_warning(self, score, tmp_path):
        tags = datasets.write(tmp_path / "tags.csv", "video,track,subset\ncafé,1,a\ncafé,7,a\nbear,,a")
        result = score("davis17", subsets=tags)
        assert result["a"]["J"] == 1 and "café/7" in result.warnings and "bear" in result.warnings

    @pytest.mark.parametrize("form", SAVED)
    def test_the_attribute_file_of_davis(self, form, score, tmp_path):
        content = "sequences:\n- name: 0001\n  attributes: [OCC, NO]\n- name: café\n  attributes:\n  - OCC\n"
        result = score("davis17", subsets=datasets.write(tmp_path / "db_info.yaml", SAVED[form](content)))
        assert (result["OCC"]["J"], result["NO"]["J"]) == (0.5, 0.25)

    @pytest.mark.parametrize(
        ("content", "saying"),
        [
            ("name,tag\n1,a", ["no header", "video, subset"]),
            ("video,tracks,subset\n1,1,a", ["line 1", "meant as track"]),
            ("video,subset,subset\n1,a,b", ["line 1", "two columns"]),
            ("video,subset\n1,a,b", ["line 2", "more cells"]),
            ("video,subset\n1,", ["line 2", "subset is empty"]),
            ('video,subset\n1,"a\n0001,b', ["quotation marks"]),
            ("video,subset\n1,all", ["line 2", "built-in"]),
            ("video,subset\n1,\x1b[32ma", ["line 2", "control characters"]),
            ("video,subset\nbear,a", ["bear", "café"]),
            ("video,subset\ncafé,a".encode("cp1252"), ["line 2", "UTF-8"]),
        ],
    )
    def test_a_bad_table_is_refused(self, content, saying, refused, tmp_path):
        refused("davis17", subsets=datasets.write(tmp_path / "tags.csv", content), saying=["tags.csv", *saying])


@pytest.mark.parametrize(
    ("row", "saying"),
    [("a,a_x_2,test-s,0", "line 3: 'test-s'"), ("a,a_x_2,test_s,NaN", "line 3: the fid 'NaN'")],
)
def test_a_mangled_row_of_ref_avs_is_not_passed_over(row, saying, score, refused, truth, pred):
    masks = strips(*["1."] * 10) > 0
    datasets.ref_avs(truth, [("a_x_1", "test_s", masks)])
    datasets.dump(pred, {"a_x_1": masks, "a_x_2": masks})
    index = datasets.write(truth / "metadata.csv", "vid,uid,split,fid\na,a_x_1,Test_S,0.0\n")
    assert score("ref-avs")["seen"]["J"] == 1
    datasets.write(index, index.read_text() + row)
    refused("ref-avs", saying=["metadata.csv", saying])


@pytest.mark.parametrize(
    ("edit", "saying"),
    [
        (lambda text: text[:-9], "not valid JSON"),
        (lambda text: text + text, "not valid JSON"),
        (lambda text: text.replace("{", '{"twice": [], "twice": [], ', 1), "'twice' occurs twice"),
        (lambda text: "[" * 200_000 + text, ""),
        (lambda text: text.replace(": ", ": " + "[" * 200_000, 1), "nested too deeply"),
    ],
)
@pytest.mark.parametrize(("benchmark", "name"), [index for index in INDEXES if index[1].endswith(".json")])
def test_broken_json_is_refused(benchmark, name, edit, saying, refused, truth, pred, tmp_path):
    cases.build(benchmark, truth, pred, ["bear"])
    path = datasets.write(tmp_path / name, edit((tmp_path / name).read_text()))
    refused(benchmark, saying=[path.name, saying])
