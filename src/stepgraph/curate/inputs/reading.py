"""Reading of any input as procedures with local copies of their images."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from stepgraph.core.console import say
from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import naming
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.fetch import Fetcher
from stepgraph.crawl.images import local_images
from stepgraph.crawl.settings import FetchSettings
from stepgraph.curate.inputs.pages import Files, Pages
from stepgraph.curate.inputs.videos import keyframes_of, with_keyframes
from stepgraph.curate.split import split_methods
from stepgraph.readers.kinds import Kind, kind_of
from stepgraph.readers.text.howto import MAX_CHARACTERS, read_steps
from stepgraph.storage import media
from stepgraph.storage.procedures import read_procedures


@dataclass
class Reader:
    downloads: Path
    frames: Path  # the folder for keyframes, and for the images inside a published table
    report: OnError  # called for each picture or video that is unavailable

    def read(self, source: str | Procedure, videos: Sequence[Path] = ()) -> tuple[list[Procedure], Files]:
        """Return the source's procedures, and a local file for each of their images.

        If `videos` are given, the source must hold one procedure, which they show.
        """
        kind = "records" if isinstance(source, Procedure) else kind_of(source)
        if isinstance(source, str) and kind in ("url", "page"):
            pages = Pages(self.downloads, self.report)
            page, files = pages.live(source) if kind == "url" else pages.saved(Path(source))
            procedures = split_methods(page)
        else:
            procedures = (
                [source] if isinstance(source, Procedure) else _read_file(Path(source), kind, self.frames)
            )
            name = source.id if isinstance(source, Procedure) else source
            files = local_images(procedures, Path(name), self.downloads, self.report)

        frames = {str(video.resolve()): keyframes_of(video, self.frames) for video in videos}
        if frames and len(procedures) > 1:
            raise StepgraphError(f"{source}: holds several procedures; name each one's video in its `videos`")
        if frames:
            procedures = [procedures[0].model_copy(update={"videos": list(frames)})]
        for number, procedure in enumerate(procedures):
            if procedure.all_videos and not all(step.images for step in procedure.steps):
                for video in (video for video in procedure.all_videos if video not in frames):
                    frames[video] = self._keyframes(video, files, from_user=kind == "records")
                procedures[number] = with_keyframes(procedure, frames)
        return procedures, files | {frame: frame for keyframes in frames.values() for frame in keyframes}

    def _keyframes(self, video: str, files: Files, from_user: bool) -> list[str]:
        """Return a video's keyframes, or none if it is unavailable.

        A video that the source only mentions is optional, so a failure is only a warning.
        """
        try:
            if from_user and media.is_url(video):
                content = Fetcher(FetchSettings()).require(video)
                return keyframes_of(media.store(content, urlsplit(video).path, self.downloads), self.frames)
            return (
                keyframes_of(Path(files.get(video, video)), self.frames)
                if from_user or video in files
                else []
            )
        except StepgraphError as error:
            say(f"warning: {error}")
            return []


def _read_file(path: Path, kind: Kind, images: Path) -> list[Procedure]:
    if kind == "video":
        raise StepgraphError(f"{path}: a video needs its steps; give one file of them beside it")
    if kind == "records":
        return read_procedures(path, images=images)
    with naming(path), path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_CHARACTERS + 1)
    return [media.absolute(read_steps(text, str(path), kind == "markdown"), path)]
