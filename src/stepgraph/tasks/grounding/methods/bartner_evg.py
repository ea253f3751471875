"""BARTNER with a photo's regions before its words, and then EVG."""

from stepgraph.tasks.grounding.gmner.evg import EvgSettings
from stepgraph.tasks.grounding.gmner.generator import Generator, GeneratorSettings
from stepgraph.tasks.grounding.gmner.tagger_then_evg import TaggerThenEvg


class BartnerEvgSettings(EvgSettings, GeneratorSettings):
    pass


class BartnerOnRegions(Generator):
    reads_regions = True


class BartnerEvg(TaggerThenEvg):
    settings_class, tagger_class = BartnerEvgSettings, BartnerOnRegions


METHOD = BartnerEvg
