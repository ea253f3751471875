"""The settings of the `filter`, `align` and `assemble` stages."""

from pydantic import Field

from stepgraph.core.validation import Settings


class SiteRules(Settings):
    skip_supplies: bool = False
    min_steps: int = Field(default=1, ge=1)
    needs_step_images: bool = False
    needs_video: bool = False
    max_sentences: int | None = Field(default=None, ge=1)
    max_documents: int | None = Field(default=None, ge=1)


class FilterSettings(Settings):
    language: str = Field(pattern=r"^[a-z]{2}$")
    sites: dict[str, SiteRules]

    def rules(self, site: str | None) -> SiteRules:
        return self.sites.get(site or "other") or self.sites.get("other") or SiteRules()


class AlignSettings(Settings):
    coverage_bonus: float = Field(default=5.0, ge=0)


class AssembleSettings(Settings):
    duplicate_similarity: float = Field(gt=0, le=1)
    duplicate_image_similarity: float = Field(gt=0, le=1)
