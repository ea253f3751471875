"""Refuse bad settings first. DVC deletes a stage's outs before it runs, so failing later loses results."""

from pathlib import Path

from pipelines.restore import restore_crawl
from stages._run import HOWTOS, PARAMS, Run, launch
from stepgraph.compute.settings import ComputeSettings
from stepgraph.console import say
from stepgraph.crawl.exclusions import EXCLUDED, Exclusions
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.sources import live_sites
from stepgraph.curate.settings import AlignSettings, AssembleSettings, FilterSettings
from stepgraph.errors import StepgraphError
from stepgraph.features.settings import FeatureSettings
from stepgraph.features.weights import Weights
from stepgraph.grounding import settings as grounding
from stepgraph.labels.store import read_store, store_of
from stepgraph.readers.sites import OTHER, SITES
from stepgraph.refresh.settings import RefreshSettings
from stepgraph.starter.howto import read_howtos
from stepgraph.storage.files import write_text
from stepgraph.storage.pinned import PinnedFile
from stepgraph.validation import Settings
from stepgraph.video.settings import KeyframeSettings
from stepgraph.workflow import settings as workflow

SECTIONS: dict[str, type[Settings]] = {
    "crawl": CrawlSettings,
    "filter": FilterSettings,
    "keyframes": KeyframeSettings,
    "align": AlignSettings,
    "assemble": AssembleSettings,
    "features": FeatureSettings,
    "compute": ComputeSettings,
    "refresh": RefreshSettings,
}
TASKS = {"workflow": workflow.SETTINGS, "grounding": grounding.SETTINGS}


def main(run: Run) -> None:
    if unknown := run.all_params.keys() - SECTIONS - {f"train_{task}" for task in TASKS}:
        raise StepgraphError(f"{PARAMS}: {min(unknown)}: unknown section")
    given = [run.params(section, kind) for section, kind in SECTIONS.items()]
    for task, kinds in TASKS.items():
        given += [run.method(task, key, kinds)[1] for key in run.dataset.methods(task)]
        if unknown := run.all_params[f"train_{task}"].keys() - kinds:
            raise StepgraphError(
                f"{PARAMS}: train_{task}.{min(unknown)}: unknown model; choose from {', '.join(kinds)}"
            )
    for file in {
        value
        for settings in [*given, run.dataset.regions]
        for _, value in settings
        if isinstance(value, PinnedFile)
    }:
        file.checked()
    _check_regions(run)
    if run.params("compute", ComputeSettings).device == "cuda":
        run.use_device()
    if unknown := run.params("filter", FilterSettings).sites.keys() - SITES - {OTHER.name}:
        known = ", ".join([*SITES, OTHER.name])
        raise StepgraphError(f"{PARAMS}: filter.sites.{min(unknown)}: unknown site; choose from {known}")
    sites = live_sites(run.dataset.sites, run.params("crawl", CrawlSettings))
    if sites and not run.dataset.saved_pages and not any(source.settings.permission for source in sites):
        say("\n".join(source.refusal for source in sites))
        raise StepgraphError(
            f"{PARAMS}: crawl.sites: you have stated no permission, so there is nothing to crawl"
        )
    Exclusions.read(EXCLUDED)
    read_howtos(HOWTOS)
    read_store(store_of(run.name))
    # Here, a fresh clone gets its crawl before DVC decides whether the crawl stage must run.
    restore_crawl(Path(), run.name)
    # Always the same bytes, so that passing again reruns nothing.
    write_text(run.data / "inputs" / "check.txt", "ok\n")


def _check_regions(run: Run) -> None:
    encoder = run.dataset.regions.encoder
    for key, method in run.dataset.grounding_methods.items():
        words = run.method("grounding", key, grounding.SETTINGS)[1].model_dump().get("encoder")
        needs = {name: "owlvit" for name in (method.model, method.against) if name in grounding.ASK_BY_NAME}
        for what, needed in (needs | ({"`encoder: glip`": "glip"} if words == "glip" else {})).items():
            if needed != encoder:
                raise StepgraphError(
                    f"{run.dataset_file}: grounding_methods.{key}: {what} needs regions.encoder to be "
                    f"{needed}, not {encoder}"
                )
    Weights(run.dataset.regions)


if __name__ == "__main__":
    launch(main)
