import itertools
import os
import subprocess
import sys
import zlib

import numpy as np
import pytest

from stepgraph.starter.drawing.picture import draw, layers
from stepgraph.starter.drawing.scene import Thing, parse_scene
from stepgraph.starter.drawing.shapes import SHAPES
from stepgraph.starter.drawing.table import HEIGHT, WIDTH, table_top

SOUP = "pot=pot silver; leeks=slices yellowgreen in pot; oil=liquid gold in pot; spoon=spoon burlywood"
LISTED_SHAPES = """bowl pan pot tray tin board plate jar cup knife spoon whisk spatula rolling-pin grater
bottle scissors brush ruler pencil glue tape hammer needle round long egg slices cubes shreds powder liquid
dough block leaves noodles discs sheet folded strips triangle star ring string beads sticks tube cloth"""


def masks(scene, shot):
    """The pixels that each object covers, by name."""
    found = {}
    for layer in layers(scene, "test", shot):
        (x, y), (width, height) = layer.corner, layer.sprite.size
        found[layer.thing.name] = mask = np.zeros((HEIGHT, WIDTH), bool)
        mask[y : y + height, x : x + width] = np.asarray(layer.sprite.getchannel("A")) > 0
    return found


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return (
        columns.min() / WIDTH,
        rows.min() / HEIGHT,
        (columns.max() + 1) / WIDTH,
        (rows.max() + 1) / HEIGHT,
    )


def within(inner, outer):
    x1, y1, x2, y2 = inner
    return outer[0] <= x1 < x2 <= outer[2] and outer[1] <= y1 < y2 <= outer[3]


def test_a_line_parses_into_things():
    assert parse_scene(" pan=pan black; egg=egg white in pan; sea-salt=powder snow on egg") == (
        Thing("pan", "pan", "black", None),
        Thing("egg", "egg", "white", "pan"),
        Thing("sea-salt", "powder", "snow", "egg"),
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "no objects"),
        ("a=bowl", "cannot read 'a=bowl'"),
        ("a=wok black", "unknown shape 'wok'"),
        ("a=bowl rust", "unknown colour 'rust'"),
        ("a=bowl red; a=pan red", "repeated name 'a'"),
        ("a=egg red in b; b=bowl red", "unknown parent 'b'"),
        ("a=bowl red in a", "unknown parent 'a'"),
        (";".join(f"{n}=egg red" for n in "abcdefgh"), "too many objects: 8, at most 7"),
        (";".join(f"{n}=egg red" for n in "abcde"), "too many objects on the table: 5, at most 4"),
        ("z=pan red;" + ";".join(f"{n}=egg red in z" for n in "abcde"), "too many objects in 'z': 5"),
        ("a=tin red;" + ";".join(f"{n}=tin red in {p}" for p, n in itertools.pairwise("abcde")), "3 deep"),
    ],
)
def test_a_bad_line_says_why(line, message):
    with pytest.raises(ValueError, match=message):
        parse_scene(line)


def test_the_shapes_are_those_of_the_format():
    assert set(SHAPES) == set(LISTED_SHAPES.split())


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_draws_holds_another_and_fits_in_a_bowl(shape):
    scene = parse_scene(f"a={shape} white; b=beads red on a; c=bowl white; d={shape} black in c")
    boxes = draw(scene, "test", 0).boxes
    assert all(within(box, (0, 0, 1, 1)) for box in boxes.values())
    assert within(boxes["b"], boxes["a"])
    assert within(boxes["d"], boxes["c"])


def test_boxes_are_tight_around_the_drawn_pixels():
    scene = parse_scene(SOUP)
    picture = draw(scene, "test", 1)
    assert (picture.image.mode, picture.image.size) == ("RGB", (512, 384))
    for name, mask in masks(scene, 1).items():
        assert picture.boxes[name] == pytest.approx(bounds(mask), abs=0.00051)


@pytest.mark.parametrize("shape", ["pan", "spoon", "cubes"])
def test_a_box_is_where_the_image_shows_the_object(shape):
    picture = draw(parse_scene(f"a={shape} white"), "test", 2)
    # A shadow darkens all channels alike, so compare hues as well as lightness.
    ratio = np.asarray(picture.image) / np.asarray(table_top("test"))
    painted = (ratio.max(2) > 1.02) | (np.ptp(ratio, axis=2) > 0.08) | (ratio.min(2) < 0.6)
    assert picture.boxes["a"] == pytest.approx(bounds(painted), abs=0.01)


@pytest.mark.parametrize("vessel", ["pan", "jar", "board", "tin"])
def test_contents_lie_on_their_vessel_and_do_not_hide_each_other(vessel):
    contents = ["liquid", "leaves", "spoon", "sheet"]
    scene = parse_scene(f"v={vessel} gray;" + ";".join(f"{shape}={shape} red in v" for shape in contents))
    drawn = masks(scene, 3)
    assert not any((drawn[name] & ~drawn["v"]).any() for name in contents)
    assert not any((drawn[a] & drawn[b]).any() for a, b in itertools.combinations(contents, 2))


def test_the_most_cramped_object_still_has_a_box():
    nest = "a=needle red; b=needle red on a; c=needle red on b; d=needle red on c"
    picture = draw(parse_scene(f"{nest}; e=pot red; f=pot red; g=pot red"), "test", 0)
    assert within(picture.boxes["d"], (0, 0, 1, 1))


def test_shots_change_the_layout_and_settings_the_table():
    first, second, elsewhere = (draw(parse_scene(SOUP), *key) for key in [("a", 0), ("a", 1), ("b", 0)])
    assert first.boxes != second.boxes
    assert first.image.getpixel((0, 0)) == second.image.getpixel((0, 0)) != elsewhere.image.getpixel((0, 0))


def test_another_process_draws_the_same_picture():
    script = f"""
import zlib
from stepgraph.starter.drawing import picture, scene
drawn = picture.draw(scene.parse_scene({SOUP!r}), "soup", 4)
print(zlib.crc32(drawn.image.tobytes()), drawn.boxes)
"""
    env = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    picture = draw(parse_scene(SOUP), "soup", 4)
    assert printed.strip() == f"{zlib.crc32(picture.image.tobytes())} {picture.boxes}"
