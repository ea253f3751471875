"""Describing one image, where the library describes many at once."""

from stepgraph.encoders.describer import Describer
from stepgraph.encoders.table import OWLVIT


def describe(image, settings, back_ends=OWLVIT, text=""):
    (description,) = Describer(settings, back_ends).describe([(str(image), text)])
    return description


def image_features(image, settings):
    return describe(image, settings).image
