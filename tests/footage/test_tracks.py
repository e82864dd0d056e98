"""Who appears in a clip, and when."""

import itertools

import attrs
import motmetrics
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crossres
from crossres.frames import ARCFACE, Square
from crossres.recognition.footage import tracks as tracking
from crossres.recognition.footage.glimpses import Shot, chosen
from crossres_tiny.yunet_video import YuNetVideo
from filming import centre, film, room

A, B, C = "001", "002", "003"


def times(seconds, rate=10):
    return (np.arange(round(seconds * rate)) / rate).tolist()


def spans(found):
    return sorted((s.subject or "", round(s.start, 1), round(s.end, 1)) for s in found)


@attrs.frozen
class Counting:
    """The default detector, which notes how many pixels it is given."""

    pixels: list = attrs.Factory(list)

    def find(self, picture):
        self.pixels.append(picture.shape[0] * picture.shape[1])
        return YuNetVideo().find(picture)


def test_people_who_cross_keep_their_tracks(model, photos, tmp_path):
    def places(time):
        return {A: (40 + 80 * time, 85, 26), B: (280 - 80 * time, 95, 30)}

    frames = (room([(photos[n], *at) for n, at in places(t).items()]) for t in times(3, 25))
    found = model.identify_files(film(tmp_path / "a.mp4", frames))
    assert spans(found) == [(A, 0, 2.9), (B, 0, 2.9)]
    assert sorted(s.face for s in found) == [1, 2]

    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for frame in range(0, 75, 3):
        truth = [complex(*at[:2]) for at in places(frame / 25).values()]
        boxes = {s.face: centre(p.box) for s in found for p in s.path if p.frame == frame}
        apart = np.abs(np.subtract.outer(truth, [*boxes.values()]))
        accumulator.update([0, 1], [*boxes], np.where(apart < 10, apart, np.nan))
    scores = motmetrics.metrics.create().compute(accumulator, metrics=["num_switches", "idf1"])
    assert (scores.num_switches.item(), scores.idf1.item() > 0.9) == (0, True)
    for sighting in found:
        assert abs(centre(sighting.box) - complex(*places(sighting.time)[sighting.subject][:2])) < 6
        assert 55 < sighting.frames <= 75


def test_a_short_occlusion_is_bridged_and_a_long_absence_is_not(model, photos, tmp_path):
    def shown(time):
        hidden = 1 <= time < 2.4 or 3.5 <= time < 8
        return [] if hidden else [(photos[A], 60 + 20 * time, 90, 28)]

    found = model.identify_files(film(tmp_path / "a.mp4", map(room, map(shown, times(9))), 10))
    assert spans(found) == [(A, 0, 3.4), (A, 8, 8.9)]
    assert [sighting.frames for sighting in found] == [21, 10]


@attrs.frozen
class Careless:
    """Takes every face for the same one."""

    def start(self):
        return lambda time, picture, faces: [0, *[None] * len(faces)][: len(faces)]


@pytest.mark.parametrize("tracker", [None, Careless()])
def test_a_track_that_passes_to_someone_else_is_split_there(model, photos, tmp_path, tracker):
    frames = (room([(photos[A if t < 1.3 else B], 60 + 30 * t, 90, 30)]) for t in times(3))
    found = model.identify_files(film(tmp_path / "a.mp4", frames, 10), tracker=tracker)
    assert spans(found) == [(A, 0, 1.2), (B, 1.3, 2.9)]


def test_someone_who_stands_still_is_kept_and_costs_next_to_nothing(model, photos, tmp_path):
    def shown(time):
        return [(photos[A], 40 + 60 * min(max(time - 4, 0), 2), 90, 24)] * (4 <= time < 19)

    clip = film(tmp_path / "a.mp4", (room(shown(t), (640, 360)) for t in times(22)), 10)
    (found,) = model.identify_files(clip, detector=(counting := Counting()))
    assert (*spans([found])[0], found.frames) == (A, 4, 18.9, 150)
    assert sum(counting.pixels) < 0.06 * 220 * 640 * 360


def test_a_change_of_the_light_hides_nobody(model, photos, tmp_path):
    def scene(time):
        picture = room([(photos[A], 60 + 40 * time, 90, 26)] * (time >= 1))
        return np.asarray(picture) // 2 + (0 if time < 0.5 else 25)

    assert spans(model.identify_files(film(tmp_path / "a.mp4", map(scene, times(2)), 10))) == [
        (A, 1, 1.9)
    ]


def test_a_track_is_answered_before_the_video_ends(model, photos, tmp_path):
    frames = (room([(photos[A], 60 + 40 * t, 90, 26)] * (t < 1), (160, 160)) for t in times(60))
    clip, done = film(tmp_path / "a.mp4", frames, 10), []
    first = next(model.sightings(clip, progress=lambda stage, *seconds: done.append(seconds)))
    assert first.subject == A
    assert done[-1][0] < 25 < done[-1][1] == 60


def test_a_long_track_holds_a_bounded_number_of_places_and_shots(
    model, photos, tmp_path, monkeypatch
):
    monkeypatch.setattr(tracking, "_MOST_PLACES", 100)
    clip = film(
        tmp_path / "a.mp4", itertools.repeat(room([(photos[A], 80, 80, 26)], (160, 160)), 400), 10
    )
    (found,) = model.lookout(1, shows=True).in_files([clip], tracks=False)
    assert (found.start, found.end, found.frames) == (0, 39.9, 400)
    assert 50 <= len(found.path) <= 100


def test_a_clip_of_one_person_loses_nothing_by_centring(model, photos, tmp_path, monkeypatch):
    def shown(time):  # Five passes, each at another size and tilt.
        return [(photos[A], 60 + 50 * (time % 4), 90, 15 + time, 4 - time)] * (time % 4 < 0.6)

    clip = film(tmp_path / "a.mp4", map(room, map(shown, times(17))), 10)
    centred = [sighting.score for sighting in model.identify_files(clip)]
    monkeypatch.setattr("crossres.recognition.footage.cast._FEWEST", 99)
    assert len(centred) == 5
    assert centred == [sighting.score for sighting in model.identify_files(clip)]


def test_the_crowd_is_found_and_no_track_mixes_two_people(real_data, modern):
    root = real_data / "chokepoint"
    model = crossres.fit_gallery(root / "portraits")
    labels = pd.read_csv(root / "crowd.csv", dtype={"subject": str}, keep_default_na=False)
    labels["centre"] = labels.x + labels.width / 2 + 1j * (labels.y + labels.height / 2)
    by_frame, first, count = dict(list(labels.groupby("frame"))), set(), 0
    for track in model.identify_files(root / "crowd-200.mp4"):
        on = []
        for place in (place for place in track.path if place.frame in by_frame):
            own = by_frame[place.frame]
            apart = np.abs(own.centre.to_numpy() - 4 * centre(place.box)) / own.height.to_numpy()
            on += [own.subject.iloc[apart.argmin()]] * bool(apart.min() < 0.5)
        counts = pd.Series(on, dtype=str).value_counts().drop("", errors="ignore")
        assert (counts >= 3).sum() <= 1
        if len(counts):
            count += 1
            assert track.subject in (None, counts.index[0])
            first |= {counts.index[0]} & {track.candidates[0].subject}
    assert (len(first), count <= 36) == (21, True)


def test_a_camera_on_its_side_is_noticed(model, photos, tmp_path):
    frames = (room([(photos[A], 60 + 60 * t, 90, 28)]).rotate(90, expand=True) for t in times(1.5))
    (found,) = model.identify_files(film(tmp_path / "a.mp4", frames, 10))
    assert (found.subject, found.start) == (A, 0)
    assert abs(centre(found.box) - complex(90, 320 - 60 - 60 * found.time)) < 6


@pytest.mark.parametrize(("size", "aspect"), [((352, 576), None), ((384, 576), 2)])
def test_narrow_pixels_without_a_tag(model, photos, tmp_path, size, aspect):
    frames = (room([(photos[A], 200 + 99 * t, 300, 30)], (768, 576)).resize(size) for t in times(1))
    (found,) = model.identify_files(film(tmp_path / "a.mp4", frames, 10), aspect=aspect)
    assert found.subject == A
    assert abs(centre(found.box) - complex((200 + 99 * found.time) * size[0] / 768, 300)) < 6


def test_interlaced_video_is_matched(model, photos, tmp_path):
    def woven(time):
        even, odd = (
            np.array(room([(photos[A], 40 + 200 * t, 90, 30)])) for t in (time, time + 0.04)
        )
        even[1::2] = odd[1::2]
        return even

    options = {"flags": "+ildct+ilme"}
    clip = film(tmp_path / "a.ts", map(woven, times(1, 12)), 12, options=options)
    assert [sighting.subject for sighting in model.identify_files(clip)] == [A]


@pytest.mark.parametrize("suffix", [".gif", ".tif"])
def test_every_frame_of_a_picture_is_searched(model, photos, tmp_path, suffix):
    first, *others = (room([(photos[name], 160, 90, 60)]) for name in (A, B, C))
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=others, duration=40)
    assert [sighting.subject for sighting in model.identify_files(tmp_path)] == [A, B, C]
    assert path.exists()


@attrs.frozen
class Blind:
    def find(self, picture):
        return []


def test_a_marked_face_is_followed_without_a_detector(model, photos, tmp_path):
    def shown(time):
        return [
            (photos[B], 260, 90, 24),
            *[(photos[A], 20 + 60 * time, 90, 24)] * (1 <= time < 2.5),
        ]

    clip = film(tmp_path / "a.mp4", map(room, map(shown, times(5))), 10)
    assert model.identify_files(clip, detector=Blind()) == []
    found = model.identify_files(clip, detector=Blind(), boxes=["68,78,24,24@0:01"])
    assert spans(found) == [(A, 1, 2.4)]
    (late,) = model.identify_files(clip, boxes=[(68, 78, 24, 24, 60)])
    assert (late.face, "nothing to follow" in late.reason) == (0, True)


def folder_of(folder, pictures):
    folder.mkdir()
    for number, picture in enumerate(pictures):
        picture.save(folder / f"{number}.png")
    return folder


def crops(photo, count, seed):
    square = Square(200 + 205j, 188)
    frames = crossres.Camera(frames=count).capture(
        np.asarray(photo), square, 24, np.random.default_rng(seed)
    )
    return [Image.fromarray(pixels) for pixels, _ in frames]


@pytest.mark.parametrize("order", ["AAAAABBB", "ABABABAB", "AAABAAAA"])
def test_a_folder_of_two_people_gives_two_answers(model, photos, tmp_path, order):
    left = {"A": crops(photos[A], 8, 0), "B": crops(photos[B], 8, 1)}
    folder = folder_of(tmp_path / "track", [left[letter].pop() for letter in order])
    found = model.identify_files(folder, tracks=True)
    assert {s.subject: [int(file.stem) for file in s.files] for s in found} == {
        name: [place for place, its in enumerate(order) if its == letter]
        for name, letter in ((A, "A"), (B, "B"))
    }


def test_another_method_gets_the_same_check(portraits, photos, tmp_path):
    model = crossres.fit_gallery(portraits, "bicubic", 16, matcher="lbp", fpir=0.2)
    folder = folder_of(tmp_path / "track", crops(photos[A], 3, 0) + crops(photos[B], 2, 1))
    assert [sighting.frames for sighting in model.identify_files(folder, tracks=True)] == [3, 2]


def test_a_folder_of_whole_frames_gives_everyone_in_it(model, photos, tmp_path):
    def shown(step):
        return [(photos[A], 150 - 10 * step, 50, 28), (photos[B], 210 - 10 * step, 125, 28)]

    folder = folder_of(tmp_path / "frames", map(room, map(shown, range(7))))
    found = model.identify_files(folder, tracks=True)
    assert sorted((sighting.subject, sighting.frames) for sighting in found) == [(A, 7), (B, 7)]
    (marked,) = model.identify_files(folder, tracks=True, boxes=[(196, 111, 28, 28)])
    assert (marked.subject, marked.frames) == (B, 7)


def test_large_sharp_frontal_frames_are_chosen_from_all_of_a_track(photos):
    def shot(side=30, blur=1, turn=0):
        picture = room([(photos[A], 160, 90, side)])
        picture = picture.reduce(blur).resize(picture.size, Image.Resampling.BICUBIC)
        face = ARCFACE.face(Square(160 + 90j, side))
        points = [(x + turn * (n == 2), y) for n, (x, y) in enumerate(face.points)]
        return Shot.of(np.asarray(picture), attrs.evolve(face, points=tuple(points)))

    assert shot().quality > max(shot(20).quality, shot(blur=3).quality, shot(turn=6).quality)
    growing = [shot(side) for side in range(12, 44)]
    places = [growing.index(one) for one in chosen(growing)]
    assert (len(places), places[0] < 3, 3 <= places[1] < 16, min(places[2:]) >= 24) == (
        8,
        *[True] * 3,
    )
