from collections import Counter

import pytest
from helpers import HOWTOS, graph, params

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import SPLITS
from stepgraph.crawl.exclusions import Exclusions
from stepgraph.crawl.loopback import crawl_host
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.curate.assemble import join_labels
from stepgraph.curate.filter import filter_procedures
from stepgraph.curate.settings import FilterSettings
from stepgraph.starter.howto import Mention, read_howto, read_howtos
from stepgraph.starter.render import render_sites
from stepgraph.tasks.scoring import score_predictions

ALL = read_howtos(HOWTOS)
LABELLED = [howto for howto in ALL if howto.header.split]
HEADER = "title: Tea\nsite: wikihow\nsplit: train\nmedia: stills\n"


def crawl(howtos, folder):
    labels = render_sites(howtos, folder / "sites")
    pages = []
    for host in sorted((folder / "sites").iterdir()):
        crawl_host(host, folder / host.name, CrawlSettings(snapshot="2026-01-01"), Exclusions())
        pages += [
            found.model_copy(update={"corpus": "starter"}) for _, _, found in parse_crawl(folder / host.name)
        ]
    return pages, {item.id: item for item in labels}


def test_the_starter_has_branches_remarks_and_media_in_every_split():
    lines = [line for howto in LABELLED for line in howto.lines]
    gold = [graph(*(line.after for line in h.lines), id=h.slug) for h in LABELLED]
    chain = [graph([], *([j] for j in range(len(h.lines) - 1)), id=h.slug) for h in LABELLED]
    media = Counter(howto.header.media for howto in LABELLED)
    assert len(LABELLED) >= 300 and media["stills"] >= 20 and media["video"] >= 6
    assert 65 <= score_predictions(gold, chain, "")["edge_f1"] <= 85
    assert 0.07 < sum(not line.is_step for line in lines) / len(lines) < 0.13
    for split in SPLITS:
        assert {h.header.media for h in LABELLED if h.header.split == split} >= {"stills", "video"}


@pytest.mark.slow
def test_every_labelled_howto_comes_through_crawl_and_filter_with_its_labels(tmp_path):
    pages, labels = crawl(ALL, tmp_path)
    kept, drops = filter_procedures(pages, params(FilterSettings, "filter"), ["starter"])
    joined, stale = join_labels(kept, labels)
    by_slug = {procedure.id.split("/")[1]: procedure for procedure in joined}
    assert stale == {}
    assert {drop.reason for drop in drops} == {
        "too_few_steps",
        "step_without_image",
        "other_language",
        "no_video",
    }
    for howto in LABELLED:
        procedure = by_slug[howto.slug]
        assert (procedure.title, procedure.ingredients) == (howto.header.title, howto.ingredients)
        assert bool(procedure.videos) == (howto.header.media == "video")
        for step, line in zip(procedure.steps, howto.lines, strict=True):
            assert (step.text, step.section, step.after) == (line.text, line.section, line.after)
            assert [(e.start, e.end) for e in step.entities] == [(m.start, m.end) for m in line.mentions]
            assert step.has_box_labels == (howto.header.media == "stills")


@pytest.mark.parametrize("site", ["wikihow", "instructables", "allrecipes"])
def test_markup_in_a_howto_stays_text(tmp_path, site):
    text = 'Mix <b>salt</b> & "pepper" </script><script>alert(1)</script>'
    (tmp_path / "a.txt").write_text(f"title: <i>Tea\nsite: {site}\n* {text}\n")
    ((page,), _) = crawl(read_howtos(tmp_path), tmp_path)
    assert (page.title, page.steps[0].text) == ("<i>Tea", text)


def test_the_text_form(tmp_path):
    body = "## Brew\nboil: Boil  [water].\n~ Nice.\npour < boil: Fill a [tea pot|pot].\n  | pot=pot red\n"
    (tmp_path / "tea.txt").write_bytes(("\ufeff" + HEADER + body).replace("\n", " \r\n").encode())
    boil, remark, pour = read_howto(tmp_path / "tea.txt").lines
    assert (boil.text, boil.section, boil.mentions) == ("Boil water.", "Brew", [Mention(5, 10, "water")])
    assert (remark.is_step, pour.after, pour.mentions) == (False, [0], [Mention(7, 14, "pot")])
    assert pour.scenes[0][0].shape == "pot"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b < c: Pour.", "no earlier step is named 'c'"),
        ("a: Pour.", "two steps are named 'a'"),
        ("b: Pour the [tea.", "bracket"),
        ("Pour the tea.", "expected `name < needs: text`"),
        ("* Pour.", "no `split`"),
        ("| pot=kettle red", "kettle"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(tmp_path, row, cause):
    (tmp_path / "tea.txt").write_text(f"{HEADER}a: Boil.\n{row}\n")
    with pytest.raises(StepgraphError, match=rf"tea\.txt:6: .*{cause}"):
        read_howto(tmp_path / "tea.txt")
