"""Made-up trees with the real file names of the licensed sets."""

import itertools


def scface(put, root, people=3):
    lines = []
    for person in (f"{number:03}" for number in range(1, people + 1)):
        put(f"{root}/mugshot_frontal_cropped_all/{person}_frontal.JPG", shape=(120, 120))
        lines.append(f"{person}_frontal 42 40 78 40 60 60 60 80")
        put(f"{root}/mugshot_frontal_original_all/{person}_frontal.jpg")
        put(f"{root}/surveillance_cameras_IR_cam8/{person}_cam8.jpg")
        for camera, distance in itertools.product((1, 5, 6), (1, 2, 3)):
            stem = f"{person}_cam{camera}_{distance}"
            pixels = put(f"{root}/surveillance_cameras_all/{stem}.jpg", shape=(70, 50))
            put(f"{root}/surveillance_cameras_distance_{distance}/cam_{camera}/{stem}.jpg", pixels)
            lines.append(f"{stem} 18 30 {22 + 4 * distance} 30 25 35 25 40")
    (root / "all.txt").write_text("\n".join([*lines, "", ""]), newline="\r\n")


def multi_pie(put, root, people=2):
    takes = itertools.product(range(1, people + 1), (1, 4), (1, 2), ("05_1", "14_0"), (0, 7, 19))
    for person, session, recording, camera, light in takes:
        stem = f"{person:03}_{session:02}_{recording:02}_{camera.replace('_', '')}_{light:02}"
        folder = f"session{session:02}/multiview/{person:03}/{recording:02}/{camera}"
        put(f"{root}/data/{folder}/{stem}.png")


def cas_peal(put, root, people=2):
    for folder, lighting, distances, listing in [
        ("Normal", "IEU+00", [0], "Gallery/Gallery.txt"),
        ("Distance", "IEU+00", [1, 2], "Probe Sets/Probe Set_Distance.txt"),
        ("Lighting", "IFD-45", [0], "Training Set/Training Set.txt"),
    ]:
        stems = [
            f"MY_{person:06}_{lighting}_PM+00_EN_A0_D{distance}_T0_BB_M0_{'RD'[person % 2]}1_S0"
            for distance in distances
            for person in range(1, people + 1)
        ]
        for stem in stems:
            put(f"{root}/FRONTAL/{folder}/{stem}.tif", shape=(80, 70))
        eyes = "".join(f"{stem} 25 30 45 30\n" for stem in stems)
        (root / "FRONTAL" / folder / "FaceFP_2.txt").write_text(eyes)
        listed = "".join(f"FRONTAL\\{folder}\\{stem}\n" for stem in stems[:people])
        (root / "Evaluation Prototype" / listing).parent.mkdir(parents=True)
        (root / "Evaluation Prototype" / listing).write_text(listed)


def tinyface(put, root, people=2):
    for person in range(1, people + 1):
        put(f"{root}/Training_Set/{person}/{person}_1.jpg", shape=(30, 24))
        put(f"{root}/Testing_Set/Gallery_Match/{person}_1.jpg", shape=(60, 56))
        put(f"{root}/Testing_Set/Probe/{person}_2.jpg", shape=(18, 14))
        put(f"{root}/Testing_Set/Gallery_Distractor/{person}_9.jpg", shape=(20, 20))


def droneface(put, root, people=2):
    for person in "abcd"[:people]:
        for name in ("gp_0_ef_00", "gp_3_ef_15", "gp_5_ef_30"):
            put(f"{root}/photos_all_faces/{person}_{name}.jpg", shape=(31, 23))
        for name in (
            "cam_0_porF_00.jpg",
            "cam_0_porL_00.jpg",
            "gp_0_porF_00.jpg",
            "gp_0_porR_00.JPG",
        ):
            put(f"{root}/trio_{name.split('_')[0]}/{person}_{name}", shape=(60, 60))
    put(f"{root}/photos_all/ab_gp_0_eo_00.jpg")


def survface(put, root, people=2):
    test = f"{root}/Face_Identification_Test_Set"
    for person in range(1, people + 1):
        put(f"{root}/training_set/{person}/{person}_cam1_1.jpg", shape=(24, 20))
        for name in (
            f"gallery/{person}_cam1_1",
            f"gallery/{person}_cam2_1",
            f"mated_probe/{person}_cam3_1",
        ):
            put(f"{test}/{name}.jpg", shape=(24, 20))
        for name in (f"{person}_cam1_9", f"distractors_{person}"):
            put(f"{test}/unmated_probe/{name}.jpg", shape=(24, 20))
