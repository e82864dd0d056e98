"""Video files as recorders write them, read as a player shows them."""

import socket
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from crossres import InputError
from crossres.faces.recorders import deinterlaced
from crossres.faces.video import Video, clock, is_video
from filming import film

NOISE = gaussian_filter(np.random.default_rng(0).normal(size=(48, 200, 3)), (3, 3, 0))
SCENE = np.clip(128 + (50 * NOISE[..., :1] + 10 * NOISE) / NOISE.std(), 0, 255).astype(np.uint8)
FRAMES = [np.ascontiguousarray(SCENE[:, 2 * number :][:, :64]) for number in range(50)]


def read(path):
    video = Video(path)
    times, stills = zip(*video, strict=True)
    return np.array(times), np.array([still.picture for still in stills]), video


def error(pictures, wanted=FRAMES):
    return np.abs(pictures.astype(int) - wanted).mean()


def tagged(**tags):
    return lambda stream: [setattr(stream.cctx, key, tags[key]) for key in tags]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("a.mp4", {}),
        ("a.MKV", {"kind": "matroska"}),
        ("a.ts", {}),
        ("a.flv", {}),
        ("no suffix", {"kind": "mp4"}),
        ("a.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p", "bit_rate": 10**7}),
        ("ten bits.mp4", {"pix_fmt": "yuv420p10le"}),
        ("full range.mp4", {"prepare": tagged(color_range=2)}),
    ],
)
def test_each_container_gives_the_same_frames_and_times(tmp_path, name, keys):
    path = film(tmp_path / name, FRAMES, **keys)
    times, pictures, video = read(path)
    assert is_video(path)
    assert times == pytest.approx(np.arange(50) / 25, abs=1e-3)
    assert error(pictures) < 5 < error(pictures[1:], FRAMES[:-1])
    assert video.assumed_rate is None


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_rotation_tag_is_followed(tmp_path, degrees, mirrored):
    stored = [np.rot90(f[:, ::-1] if mirrored else f, -degrees // 90).copy() for f in FRAMES[:3]]
    film(
        tmp_path / "a.mp4",
        stored,
        prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored),
    )
    assert error(read(tmp_path / "a.mp4")[1], FRAMES[:3]) < 5


def test_narrow_pixels_are_stretched(tmp_path):
    narrow = [Image.fromarray(frame).resize((32, 48)) for frame in FRAMES]
    film(tmp_path / "a.mp4", narrow, prepare=tagged(sample_aspect_ratio=Fraction(2)))
    assert error(read(tmp_path / "a.mp4")[1]) < 8


def test_times_come_from_the_timestamps(tmp_path):
    times = np.cumsum([0, *[0.04] * 20, *[0.4] * 29])
    assert read(film(tmp_path / "a.mp4", FRAMES, times=times))[0] == pytest.approx(times, abs=1e-3)


def test_a_clock_that_starts_again_goes_on(tmp_path):
    part = film(tmp_path / "part.ts", FRAMES).read_bytes()
    (tmp_path / "both.ts").write_bytes(2 * part)
    assert read(tmp_path / "both.ts")[0] == pytest.approx(np.arange(100) / 25, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("a.dat", {"kind": "h264"}),
        ("a.mjpg", {"kind": "mjpeg", "codec": "mjpeg", "pix_fmt": "yuvj420p"}),
    ],
)
def test_a_raw_stream_says_that_its_times_are_assumed(tmp_path, name, keys):
    times, _, video = read(path := film(tmp_path / name, FRAMES, **keys))
    assert is_video(path)
    assert (video.assumed_rate, len(times), times[-1]) == (25, 50, pytest.approx(49 / 25))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_file_that_is_cut_short_gives_its_frames_and_then_the_place(tmp_path, suffix):
    path = film(tmp_path / f"a{suffix}", FRAMES * 3, options={"g": "10", "crf": "10"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    times = []
    with pytest.raises(InputError, match="cut short") as raised:
        for time, _ in Video(path):
            times.append(time)
    assert 2 < times[-1] < 4
    assert f"stops at {clock(times[-1])}" in str(raised.value)


def test_damage_in_the_middle_is_named_and_the_rest_is_read(tmp_path):
    path = film(tmp_path / "a.mp4", FRAMES * 3, options={"g": "10", "crf": "10"})
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    path.write_bytes(content)
    times = []
    with pytest.raises(InputError, match=r"damaged, first at 0:0[23]"):
        for time, _ in Video(path):
            times.append(time)
    assert times[-1] == pytest.approx(149 / 25)


@pytest.mark.parametrize(
    ("suffix", "step"), [(".gif", 0.2), (".webp", 0.2), (".png", 0.2), (".tif", 1)]
)
def test_a_picture_of_several_frames_is_a_video(tmp_path, suffix, step):
    first, *others = map(Image.fromarray, FRAMES[::10])
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=others, duration=200)
    first.save(single := tmp_path / f"b{suffix}")
    times, pictures, video = read(path)
    assert (is_video(path), is_video(single)) == (True, False)
    assert times == pytest.approx(step * np.arange(5))
    assert error(pictures, FRAMES[::10]) < 8
    assert bool(video.assumed_rate) == (suffix == ".tif")


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4", "list.ts"])
def test_a_playlist_opens_no_other_file_and_no_address(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "other.ts", FRAMES)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("other.ts", f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"):
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile {target}\n",
            ):
                (tmp_path / name).write_text(text)
                with pytest.raises(InputError, match="playlist is never followed"):
                    next(iter(Video(tmp_path / name)))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_other_files_are_no_videos(tmp_path):
    (tmp_path / "notes.txt").write_text("Camera 3\n" * 500)
    (tmp_path / "noise.bin").write_bytes(np.random.default_rng(0).bytes(50_000))
    assert not any(map(is_video, tmp_path.iterdir()))
    (tmp_path / "empty.mp4").touch()
    for name, why in (("empty.mp4", "damaged"), ("missing.mp4", "No such file")):
        with pytest.raises(InputError, match=f"{name}: .*{why}"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "value", "why"),
    [("MAX_FRAME_PIXELS", 3000, "64 x 48"), ("MAX_VIDEO_HOURS", 1e-4, "lasts")],
)
def test_a_video_past_a_limit_is_refused_before_any_frame(tmp_path, monkeypatch, limit, value, why):
    monkeypatch.setattr(f"crossres.faces.limits.{limit}", value)
    with pytest.raises(InputError, match=why):
        next(iter(Video(film(tmp_path / "a.mp4", FRAMES))))


def test_combs_are_removed_and_any_other_picture_is_left_alone():
    combed = FRAMES[0].copy()
    combed[1::2] = FRAMES[3][1::2]
    assert error(deinterlaced(combed), FRAMES[0]) < error(combed, FRAMES[0]) / 5
    chequered = (FRAMES[0] // 2 + 40 * (np.indices((48, 64)).sum(0) % 2)[..., None]).astype(
        np.uint8
    )
    for picture in (FRAMES[0], chequered):
        assert deinterlaced(picture) is picture


def test_times_are_written_as_a_player_does():
    assert list(map(clock, (0, 59.96, 754.2, 3723.4))) == [
        "0:00.0",
        "1:00.0",
        "12:34.2",
        "1:02:03.4",
    ]
