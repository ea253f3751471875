import json
import subprocess

import numpy as np
import pytest
from helpers import assert_one_error, cli, picture
from PIL import Image

from stepgraph.errors import VideoError
from stepgraph.starter.film import film
from stepgraph.video.command import find_ffmpeg
from stepgraph.video.keyframes import distinct, extract_keyframes, sample_frames
from stepgraph.video.settings import KeyframeSettings


def run_ffmpeg(*arguments):
    subprocess.run([find_ffmpeg(), "-nostdin", "-loglevel", "error", *map(str, arguments)], check=True)


def red(path, seconds, *options):
    run_ffmpeg("-f", "lavfi", "-i", f"color=red:s=64x48:d={seconds}", *options, path)
    return path


def sample(video, folder, **settings):
    (frames := folder / "frames").mkdir()
    return sample_frames(video, frames, KeyframeSettings(**settings))


def test_the_command_gives_one_keyframe_for_each_shot(tmp_path):
    scenes = [
        "pan=pan black; egg=egg white in pan",
        "a=scissors red; b=ruler gold",
        "b=board tan; c=long orange on b",
    ]
    images = [picture(tmp_path / f"{n}.png", scene).image for n, scene in enumerate(scenes)]
    film(list(zip(images, [3, 2, 3], strict=True)), tmp_path / "-my film: 100%.mp4")
    result = cli("keyframes", "--out", "out %d", "--", "-my film: 100%.mp4", cwd=tmp_path)
    frames = [json.loads(line) for line in result.stdout.splitlines()]
    assert ([frame["time"] for frame in frames], result.stderr) == ([0, 3, 5], "")
    assert sorted(frame["path"] for frame in frames) == sorted(map(str, (tmp_path / "out %d").iterdir()))


@pytest.mark.parametrize("seconds", [0.04, 0.3])
def test_a_video_shorter_than_the_interval_gives_one_frame(tmp_path, seconds):
    assert [frame.time for frame in sample(red(tmp_path / "a.mp4", seconds), tmp_path)] == [0]


def test_times_are_right_at_a_variable_frame_rate(tmp_path):
    for number, colour in enumerate(["red", "lime", "blue", "blue"]):
        Image.new("RGB", (64, 48), colour).save(tmp_path / f"{number}.png")
    times = "setpts='(eq(N,1)*0.2+eq(N,2)*3.6+eq(N,3)*4.2)/TB'"
    run_ffmpeg("-i", tmp_path / "%d.png", "-vf", times, "-c:v", "ffv1", tmp_path / "a.mkv")
    frames = sample(tmp_path / "a.mkv", tmp_path)
    channels = [int(np.argmax(Image.open(frame.path).getpixel((5, 5)))) for frame in frames]
    assert ([frame.time for frame in frames], channels) == ([0, 1, 2, 3, 4], [0, 1, 1, 1, 2])


def test_frames_are_scaled_down_with_square_pixels(tmp_path):
    (frame,) = sample(red(tmp_path / "a.mp4", 0.5, "-vf", "setsar=2"), tmp_path, max_side=64)
    assert Image.open(frame.path).size == (64, 24)


def test_a_long_video_is_refused(tmp_path):
    with pytest.raises(VideoError, match="over 2 frames"):
        sample(red(tmp_path / "a.mp4", 5), tmp_path, max_frames=2)


def test_a_playlist_cannot_reach_another_file(tmp_path):
    red(tmp_path / "private.mp4", 1)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(VideoError, match=r"a\.mp4: "):
        sample(tmp_path / "a.mp4", tmp_path)


def test_a_file_that_is_no_video_gets_one_line(tmp_path):
    (tmp_path / "a.mp4").write_text("<html>")
    assert_one_error(cli("keyframes", tmp_path / "a.mp4", "--out", tmp_path / "out"), "a.mp4")


def test_a_slow_drift_is_caught():
    angles = np.radians([0, 20, 40, 60, 80])  # cos 20 is 0.94, and cos 40 is 0.77
    assert distinct(np.stack([np.cos(angles), np.sin(angles)], 1), 0.85) == [0, 2, 4]


def test_real_clips_joined_give_a_keyframe_at_each_cut(beside_mirror, tmp_path):
    clips = sorted(beside_mirror("clips").glob("*.mp4"))
    same = "".join(f"[{n}:v]fps=10,scale=480:360,setsar=1,trim=end=4[v{n}];" for n in range(len(clips)))
    joined = same + "".join(f"[v{n}]" for n in range(len(clips))) + f"concat=n={len(clips)}"
    run_ffmpeg(
        *(part for clip in clips for part in ("-i", clip)), "-filter_complex", joined, tmp_path / "a.mp4"
    )
    kept, sampled = extract_keyframes(tmp_path / "a.mp4", tmp_path, KeyframeSettings())
    assert {frame.time for frame in kept} >= {0, 4, 8, 12, 16}
    assert len(kept) < 0.7 * sampled
