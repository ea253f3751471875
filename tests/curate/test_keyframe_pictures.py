"""A keyframe looks as a player shows it, however the video stores it."""

import re
import subprocess

import numpy as np
import pytest
from phone_photos import COLOURS, TO_BT2020, TO_P3, colour_error, hlg, light, pq, srgb_curve, stripes
from PIL import Image

from stepgraph.core.errors import VideoError
from stepgraph.curate.keyframes import sampling
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.readers.ffmpeg import ffmpeg_version, find_ffmpeg
from stepgraph.readers.kinds import kind_of
from stepgraph.storage.images import open_image

BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)  # the luma of red and of blue
SDR = "-colorspace {0} -color_primaries {0} -color_trc {0}"
HDR = "-colorspace bt2020nc -color_primaries bt2020 -color_trc "
# Each display matrix, with what it does to the stored picture.
TURNS = {
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}


def ffmpeg(arguments, path, data=None):
    subprocess.run([find_ffmpeg(), "-loglevel", "error", *arguments.split(), path], input=data, check=True)
    return path


def sample(video, **settings):
    (folder := video.with_name(f"{video.name} frames")).mkdir()
    watched = []
    frames, damage = sampling.watch_samples(video, folder, KeyframeSettings(**settings), watched.extend)
    assert damage is None and {frame.path for frame in frames} <= set(watched)
    return {frame.time: open_image(frame.path) for frame in frames}


def striped_video(path, signal, luma, tags="", size=(128, 64), full=False, bits=8, codec="libx264 -qp 1"):
    """Write two seconds of stripes. Their YCbCr is computed here, so that ffmpeg is not its own judge."""
    y = signal @ (luma[0], 1 - sum(luma), luma[1])
    cb, cr = (signal[:, 2] - y) / (2 - 2 * luma[1]), (signal[:, 0] - y) / (2 - 2 * luma[0])
    black, white, reach = (0, 255, 255) if full else (16, 235, 224)
    half = (size[0] // 2, size[1] // 2)
    planes = [stripes(black + (white - black) * y, size), *(stripes(128 + reach * c, half) for c in (cb, cr))]
    dtype, pixels = ("u1", "yuv420p") if bits == 8 else ("<u2", "yuv420p10le")
    frame = b"".join(np.round(plane * 2 ** (bits - 8)).astype(dtype).tobytes() for plane in planes)
    # Tags that are given for the input are passed on with no conversion.
    source = (
        f"-f rawvideo -pix_fmt {pixels} -s {size[0]}x{size[1]} -r 2 -color_range {'pc' if full else 'tv'}"
    )
    return ffmpeg(f"{source} {tags} -i - -c:v {codec}", path, 4 * frame)


def marked(path, size, options="", seconds=1):
    """Write a white picture with a black square of 32 pixels at its top left."""
    source = f"color=white:s={size}:d={seconds}:r=5,drawbox=w=32:h=32:t=fill"
    return ffmpeg(f"-f lavfi -i {source} {options} -c:v libx264 -bf 0 -x264-params repeat-headers=1", path)


def mark(image):
    return image.convert("L").point(lambda level: level < 128).getbbox()


def joined(parts, path):
    (listing := path.with_suffix(".txt")).write_text("".join(f"file {part.name}\n" for part in parts))
    subprocess.run(
        [find_ffmpeg(), "-v", "error", "-f", "concat", "-i", listing, "-c", "copy", path], check=True
    )
    return path


def turned(video, matrix):
    """Write the matrix as a phone does, because ffmpeg's options for it vary by version."""
    content, (a, b, c, d) = bytearray(video.read_bytes()), matrix
    start = content.index(b"tkhd") + 44
    content[start : start + 20] = (np.array([a, b, 0, c, d]) << 16).astype(">i4").tobytes()
    video.write_bytes(content)
    return video


@pytest.mark.parametrize(
    ("luma", "options"),
    [
        (BT601, {}),
        (BT601, {"size": (720, 576)}),
        (BT601, {"full": True}),
        (BT601, {"full": True, "bits": 10}),
        (BT601, {"size": (1280, 720), "tags": "-colorspace smpte170m"}),
        (BT709, {"tags": "-colorspace bt709"}),
        (BT709, {"tags": "-colorspace bt709", "full": True}),
        (BT709, {"tags": "-colorspace bt709", "full": True, "codec": "libvpx-vp9 -lossless 1"}),
        (BT709, {"tags": "-colorspace bt709", "bits": 10}),
        (BT709, {"size": (1280, 720)}),
        (BT709, {"size": (720, 1280)}),
    ],
)
def test_colours_are_right_in_each_matrix_and_range(tmp_path, luma, options):
    assert colour_error(sample(striped_video(tmp_path / "a.mkv", COLOURS / 255, luma, **options))[0]) <= 3


@pytest.mark.parametrize(
    ("signal", "luma", "tags"),
    [
        (pq(light() @ TO_BT2020.T), BT2020, HDR + "smpte2084"),
        (hlg(light() @ TO_BT2020.T), BT2020, HDR + "arib-std-b67"),
        (hlg(light() @ TO_BT2020.T), BT2020, "-color_trc arib-std-b67"),
        (srgb_curve(light() @ TO_BT2020.T), BT2020, HDR + "bt2020-10"),
        (srgb_curve(light() @ TO_P3.T), BT709, "-colorspace bt709 -color_primaries smpte432"),
    ],
)
def test_hdr_and_wide_colours_come_out_in_srgb(tmp_path, signal, luma, tags):
    # PQ's curve is so steep that the table's steps show in the weakest channel of a strong colour.
    within = 10 if tags.endswith("smpte2084") else 4
    assert colour_error(sample(striped_video(tmp_path / "a.mp4", signal, luma, tags, bits=10))[0]) <= within


def test_hdr_highlights_stay_apart(tmp_path):
    signal = pq(np.repeat(np.c_[[100, 203, 400, 1000]] / 203, 3, 1))
    frame = sample(striped_video(tmp_path / "a.mp4", signal, BT2020, HDR + "smpte2084", bits=10))[0]
    levels = np.asarray(frame.convert("L"), int)[32, 16::32]
    assert levels[1] > 220 and np.diff(levels).min() >= 4


def test_an_ordinary_frame_has_the_bytes_that_ffmpeg_alone_gives(tmp_path):
    """Labels find a keyframe by the hash of its bytes."""
    video = ffmpeg("-f lavfi -i testsrc2=s=854x480:d=0.2", tmp_path / "a.mp4")
    command = [find_ffmpeg(), "-v", "error", "-i", video, "-vf", "scale=768:432", "-frames:v", "1"]
    subprocess.run([*command, *"-q:v 3 -flags +bitexact -threads 1".split(), tmp_path / "a.jpg"], check=True)
    (folder := tmp_path / "frames").mkdir()
    (frame,), _ = sampling.watch_samples(video, folder, KeyframeSettings(), list)
    assert frame.path.read_bytes() == (tmp_path / "a.jpg").read_bytes()


def test_an_rgb_video_keeps_its_colours(tmp_path):
    frame = stripes(np.uint8(COLOURS), (1280, 720)).tobytes()
    video = ffmpeg("-f rawvideo -pix_fmt rgb24 -s 1280x720 -i - -c:v png", tmp_path / "a.mov", frame)
    assert colour_error(sample(video)[0]) <= 3


@pytest.mark.parametrize(
    ("name", "order", "turn"),
    [("a.mpg", "tff", None), ("a.ts", "bff", None), ("a.mp4", "tff", (0, 1, -1, 0))],
)
def test_interlaced_frames_are_not_combed(tmp_path, name, order, turn):
    bar = "color=white:s=320x96:r=50:d=3[a];color=s=24x96:r=50[b];[a][b]overlay=mod(n*12\\,290):shortest=1"
    coding = f"-c:v {'libx264' if turn else 'mpeg2video -q:v 2'} -flags +ilme+ildct"
    video = ffmpeg(f"-f lavfi -i {bar} -vf interlace={order}:lowpass=0 {coding}", tmp_path / name)
    frames = sample(turned(video, turn) if turn else video)
    assert len(frames) == 3
    for frame in frames.values():
        rows = np.asarray(frame.convert("L"), int).T if turn else np.asarray(frame.convert("L"), int)
        assert np.abs(np.diff(rows[2:-2], axis=0)).max() < 40 and rows.min() < 30


@pytest.mark.parametrize("matrix", TURNS)
def test_a_rotated_or_mirrored_anamorphic_video_is_shown_as_it_is_meant(tmp_path, matrix):
    (frame,) = sample(turned(marked(tmp_path / "a.mp4", "96x64", "-vf setsar=2"), matrix)).values()
    (wanted := Image.new("RGB", (192, 64), "white")).paste("black", (0, 0, 64, 32))
    wanted = wanted.transpose(TURNS[matrix])
    assert (frame.size, mark(frame)) == (wanted.size, mark(wanted))


@pytest.mark.parametrize("encoders", [1, sampling.ENCODERS])
def test_each_frame_keeps_its_own_size_and_shape(tmp_path, monkeypatch, encoders):
    monkeypatch.setattr(sampling, "ENCODERS", encoders)
    sizes = [(96, 64), (320, 180), (64, 128), (320, 180), (96, 64)]
    parts = [marked(tmp_path / f"{n}.ts", f"{width}x{height}") for n, (width, height) in enumerate(sizes)]
    frames = sample(joined(parts, tmp_path / "a.ts"))
    assert {time: frame.size for time, frame in frames.items()} == dict(enumerate(sizes))
    assert {mark(frame) for frame in frames.values()} == {(0, 0, 32, 32)}


def test_the_shape_of_the_pixels_may_change(tmp_path):
    if not re.match(r"ffmpeg version n?[4-6]\.", ffmpeg_version()):
        pytest.skip("from version 7, ffmpeg gives every frame the pixel shape that it found on opening")
    parts = [marked(tmp_path / f"{sar}.ts", "96x64", f"-vf setsar={sar}") for sar in (1, 2)]
    assert [f.size for f in sample(joined(parts, tmp_path / "a.ts")).values()] == [(96, 64), (192, 64)]


def test_a_rotated_video_may_change_its_size_too(tmp_path):
    parts = [marked(tmp_path / f"{size}.mp4", size) for size in ("320x180", "96x64", "640x360")]
    frames = sample(turned(joined(parts, tmp_path / "a.mp4"), (0, 1, -1, 0))).values()
    assert [(f.size, mark(f)) for f in frames] == [
        ((width, height), (width - 32, 0, width, 32)) for width, height in [(180, 320), (64, 96), (360, 640)]
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_colours_follow_a_change_in_mid_stream(tmp_path, order):
    parts = [
        striped_video(tmp_path / "0.ts", COLOURS / 255, BT601, SDR.format("smpte170m")),
        striped_video(tmp_path / "1.ts", COLOURS / 255, BT709, SDR.format("bt709"), (256, 128), full=True),
        striped_video(tmp_path / "2.ts", hlg(light() @ TO_BT2020.T), BT2020, HDR + "arib-std-b67", bits=10),
    ]
    frames = sample(joined(parts[::order], tmp_path / "a.ts"))
    assert len(frames) == 6 and max(map(colour_error, frames.values())) <= 8


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.mp4", "a.flv"])
def test_times_and_length_count_from_the_start_of_a_late_clock(tmp_path, name):
    video = marked(tmp_path / name, "96x64", "-output_ts_offset 7000", seconds=3)
    assert kind_of(str(video)) == "video" and list(sample(video)) == [0, 1, 2]
    with pytest.raises(VideoError, match="over 2 seconds"):
        sample(video.rename(tmp_path / f"long-{name}"), max_seconds=2)
