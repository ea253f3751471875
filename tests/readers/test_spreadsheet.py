"""Spreadsheets with a row for each step."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.kinds import kind_of
from stepgraph.readers.spreadsheet import grid
from stepgraph.readers.spreadsheet.rows import read_spreadsheet


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "a.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_spreadsheet(path, "sheet", **options)

    return read


def steps(procedure):
    return [(step.text, step.after) for step in procedure.steps]


TEXTS = st.text('aé🥚 ,;"\t\n', min_size=1, max_size=8).map(lambda text: f"Fry {text}.")


@given(
    rows=st.lists(st.tuples(TEXTS, st.sets(st.integers(0, 5))), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    between=st.sampled_from([",", "; ", " ", " and ", "\n"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_any_dialect_gives_the_same_steps(tmp_path_factory, rows, separator, between, line_end, encoding):
    expected = [(text, sorted(i for i in earlier if i < j)) for j, (text, earlier) in enumerate(rows)]
    with (path := tmp_path_factory.mktemp("sheet") / "a.csv").open(
        "w", encoding=encoding, newline=""
    ) as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=line_end, quoting=csv.QUOTE_ALL)
        writer.writerow(["Depends on", "Text"])
        writer.writerows(
            [between.join(str(i + 1) for i in after) or "none", text] for text, after in expected
        )
    assert list(map(steps, read_spreadsheet(path))) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        'text\n"Cut, then ""fry""."\nEat.',
        'Steps\nCut, then "fry".\n\nEat.\n',
        'sep=;\nStep;Instruction;\n1;"Cut, then ""fry"".";\n;;\n2;Eat.;\n3;;\n',
        'Table 1,\n,\nStep #, Step (English)\n2, Eat.\n1, "Cut, then ""fry""." \n',
        'step\ttext\nStep 1\tCut, then "fry".\nStep 2\tEat.',
    ],
)
def test_sheets_as_programs_and_people_write_them(read, text):
    (found,) = read(text)
    assert (found.id, steps(found)) == ("sheet", [('Cut, then "fry".', None), ("Eat.", None)])
    assert [step.own_fields for step in found.steps] == [{}, {}]


def test_tabs_with_no_quoting_and_the_name_that_excel_gives_them(tmp_path):
    (path := tmp_path / "a.txt").write_text('text\tafter\n"Bloom" the spices.\t\nEat.\t1')
    assert kind_of(str(path)) == "spreadsheet"
    assert steps(*read_spreadsheet(path)) == [('"Bloom" the spices.', []), ("Eat.", [0])]


def test_documents_sections_photos_and_other_columns(read, tmp_path, capsys):
    soup, tea = read(
        "Recipe,Title,License,Split,Section,Text,After,Photo 1,Photo 2,Minutes,Depends one\n"
        'soup,Leek soup,MIT,Test,Base,Chop.,,"a, raw.jpg, sub\\b.JPEG",https://a.example/w_1;2,5,\n'
        ",,,,,Fry.,1,,,,x\n"
        "tea,,,,,Brew.,,,,,\n"
        "soup,,,,Top,,,,,,\n"
        ",,,,,Grate.,,,,,\n"
    )
    assert (soup.id, soup.title, soup.licence, soup.split) == ("soup", "Leek soup", "MIT", "test")
    assert steps(soup) == [("Chop.", []), ("Fry.", [0]), ("Grate.", [])]
    assert [step.section for step in soup.steps] == ["Base", "Base", "Top"]
    assert soup.all_images == [f"{tmp_path}/a, raw.jpg", f"{tmp_path}/sub/b.JPEG", "https://a.example/w_1;2"]
    assert [step.own_fields for step in soup.steps] == [{"Minutes": "5"}, {"Depends one": "x"}, {}]
    assert (tea.id, steps(tea), tea.steps[0].section) == ("tea", [("Brew.", None)], None)
    assert capsys.readouterr().err == ""


def test_a_misspelt_column_is_warned_about(read, capsys):
    read("text,dependancies,notes\nChop.,,a\nFry.,1,b")
    (warning,) = capsys.readouterr().err.splitlines()
    assert "`dependancies`" in warning and "`dependencies`?" in warning


def test_titles_and_ids_may_be_the_documents_or_the_steps(read):
    assert [p.id for p in read("title,text\nSoup,Chop.\nsoup ,Fry.\nTea,Brew.")] == ["Soup", "Tea"]
    assert [p.id for p in read("id,text\n7,Chop.\n7,Fry.\n8,Brew.")] == ["7", "8"]
    (found,) = read("step,text,after\nA,Chop.,\nB,Fry.,A\nlast,Eat.,B")
    assert [step.after for step in found.steps] == [[], [0], [1]]
    (found,) = read("id,title,text,after\nA,Prep,Chop.,\nB,Cook,Fry.,a")
    assert steps(found) == [("Chop.", []), ("Fry.", [0])]
    assert found.steps[1].own_fields == {"number": "B", "title": "Cook"}


@pytest.mark.parametrize(
    ("numbers", "cell", "after"),
    [
        (",,,", "1\u20133", [0, 1, 2]),
        (",,,", "Steps 1 & 3", [0, 2]),
        (",,,", "2.0", [1]),
        (",,,", "[1, 2]", [0, 1]),
        (",,,", "-", []),
        ("0,1,2,3", "0, 2", [0, 2]),
        ("10,20,30,40", "20 to 30", [1, 2]),
        ("1.1,1.2,2.1,2.2", "1.2", [1]),
        ("S-1,S-2,S-3,S-4", "s-1; S-3", [0, 2]),
    ],
)
def test_dependencies_go_by_the_numbers_that_people_see(read, numbers, cell, after):
    rows = zip(numbers.split(","), ["", "", "", cell], strict=True)
    (found,) = read("no,text,after\n" + "".join(f'{number},Stir.,"{cell}"\n' for number, cell in rows))
    assert [step.after for step in found.steps] == [[], [], [], after]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            "b,,Cut.,\nb,,Fry.,0",
            "row 4: the dependency '0' names step 0, but each document's steps count from 1",
        ),
        ("b,,Cut.,\nb,,Fry.,2", "row 4: the dependency '2' names 2, which is not an earlier step"),
        ("b,,Cut.,\nb,,Fry.,7", "names 7, which is no step"),
        ("b,,Cut.,\nb,,Mix.,\nb,,Fry.,1.2", "a decimal or a date"),
        ("b,,Cut.,\nb,,Mix.,\nb,,Fry.,1-Feb", "a decimal or a date"),
        ("b,,Cut.,\nb,,Mix.,\nb,,Fry.,2-1", "runs backward"),
        ("b,1,Cut.,\nb,1,Mix.,\nb,2,Fry.,1", "the number of 2 steps"),
        ("b,,Cut.,\nb,,,1", "row 4: the step has no text"),
        ("b,,Cut.,\n" * 501, "row 3: b: has over 500 steps"),
    ],
    ids=range(9),
)
def test_a_doubtful_row_is_named_and_the_other_documents_are_read(read, rows, cause):
    errors = []
    (found,) = read(f"document,number,text,after\na,,Boil.,\n{rows}", report=errors.append)
    assert found.id == "a" and [cause in str(error) for error in errors] == [True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Cut.,1\nFry.,2", "name it `text`"),
        ("step,after\n1,\n2,1", "name it `text`"),
        ("text,after\n", "has no rows"),
        ("text,after\nCut, then fry,1", "row 2: cell 3 has no name"),
        ('text,after\n"Cut,\nFry.,1', "row 2: a quotation mark is not closed"),
        ("text,text\nCut.,Fry.", "two columns are named 'text'"),
        ("text\nSauté.".encode("cp1252"), "save it as CSV UTF-8"),
        ("text\n" + "Cut.\n" * 11, "over 10 rows"),
    ],
)
def test_a_bad_sheet_is_named_with_its_cause(read, monkeypatch, text, cause):
    monkeypatch.setattr(grid, "MAX_ROWS", 10)
    with pytest.raises(StepgraphError, match=rf"a\.csv: .*{cause}"):
        read(text)
