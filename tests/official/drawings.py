"""The data sets that the official programs scored. A change to one voids the numbers recorded for it."""

import hashlib
import json
from dataclasses import dataclass, field

import numpy as np
from official.figures import Figure, binary, box, comb, diamond, ellipse, ids, ring

VOID = 255


@dataclass
class Drawing:
    """Masks by folder or file name, and in `index` whatever else the truth holds: rows, expressions, polygons."""

    truth: dict[str, np.ndarray] = field(default_factory=dict)
    pred: dict[str, np.ndarray] = field(default_factory=dict)
    index: dict = field(default_factory=dict)

    def add(self, name, shape, length, truth, pred, paint=ids):
        self.truth[name], self.pred[name] = paint(shape, length, *truth), paint(shape, length, *pred)

    def digest(self):
        """Of the pixels and the index. The bytes of a PNG would depend on the library that wrote it."""
        digest = hashlib.sha256(json.dumps(self.index, sort_keys=True).encode())
        for side, videos in ("truth", self.truth), ("pred", self.pred):
            for name, masks in sorted(videos.items()):
                digest.update(f"{side} {name} {masks.shape}".encode())
                digest.update(masks.astype(np.uint8).tobytes())
        return digest.hexdigest()


def davis17():
    drawing = Drawing()

    first = Figure(1, ellipse, (70, 60), (30, 42), step=(2, 14))
    second = Figure(2, comb, (90, 250), (36, 30), step=(-1, -13))
    leaving = Figure(3, ring, (150, 270), (22, 26), step=(2, 11))
    truth = first, second, leaving
    pred = first.guess(drift=(1, 1)), second.guess((2, -3), form=box), leaving.guess((-3, 2), absent={4})
    drawing.add("crossing", (180, 320), 12, truth, pred)

    hiding = Figure(1, diamond, (60, 50), (32, 28), step=(3, 5), absent={3, 4, 5})
    unpredicted = Figure(3, box, (20, 130), (6, 9), absent={6, 7})
    late = Figure(4, ellipse, (140, 30), (12, 12), absent={0, 1})
    void = Figure(VOID, box, (80, 75), (70, 4), step=(0, 2))
    truth = hiding, unpredicted, late, void
    drawing.add("void-and-skipped-id", (171, 153), 9, truth, [hiding.guess((1, 2), absent={4, 5, 6})])

    large = Figure(1, ellipse, (240, 400), (150, 210), step=(5, 20))
    dot = Figure(2, box, (30, 800), (0, 0), step=(3, -3))
    drawing.add("full-size", (480, 854), 5, [large, dot], [large.guess((3, 2), (2, 2)), dot.guess((4, 4), (1, 1))])

    whole = Figure(1, box, (20, 32), (14, 26), growth=3)
    drawing.add("filling-the-frame", (40, 65), 7, [whole], [whole.guess(growth=2)])
    return drawing


def davis17_unsupervised():
    drawing = Drawing()

    first = Figure(1, ellipse, (50, 50), (26, 34), step=(3, 9))
    second = Figure(2, ring, (100, 190), (30, 30), step=(-2, -4), absent={4, 5})
    void = Figure(VOID, diamond, (60, 95), (45, 14), step=(2, 3))
    pred = (
        first.guess((2, 1), id=20, absent=range(5, 8)),
        first.guess((-1, 0), id=4, absent=range(5)),
        second.guess(drift=(1, 0), id=2, form=ellipse),
        Figure(7, box, (130, 20), (8, 12)),
    )
    drawing.add("more-proposals", (150, 250), 8, [first, second, void], pred)

    left = Figure(1, box, (40, 30), (18, 14), step=(2, 2))
    middle = Figure(2, comb, (50, 90), (24, 21), step=(1, 0))
    right = Figure(3, ellipse, (60, 150), (15, 15), absent={4, 5})
    pred = middle.guess((1, -2), id=1), left.guess(drift=(0, 1), id=2)
    drawing.add("fewer-proposals", (100, 180), 6, [left, middle, right], pred)

    # Proposal 1 is the best for both objects, and giving it to the one it fits better lowers the sum.
    upper = Figure(1, box, (30, 60), (15, 40))
    lower = Figure(2, box, (75, 60), (15, 40))
    pred = (
        upper.guess(absent=range(4, 7)),
        lower.guess(id=1, absent=range(4)),
        upper.guess((1, 3), id=2, absent=range(4)),
    )
    drawing.add("contested", (110, 130), 7, [upper, lower], pred)

    drawing.add("no-proposals", (60, 70), 4, [Figure(1, diamond, (30, 30), (12, 16), absent={3})], [])
    return drawing


def mosev2():
    """The sizes give tolerances of 3.29, exactly 4 and 7.84 pixels, whose disks are off centre in different ways."""
    drawing = Drawing()

    twice = Figure(1, ellipse, (60, 50), (30, 38), step=(2, 9), absent={3, 4, 5, 14, 15, 16})
    gone = Figure(2, comb, (150, 280), (28, 35), step=(0, -4), absent=range(12, 20))
    hidden_at_first = Figure(3, diamond, (30, 300), (11, 14), step=(1, -2), absent={1, 2, 9})
    pred = (
        twice.guess((3, -2), absent={4, 5, 6, 15}),
        gone.guess((-4, 3), absent=range(15, 20)),
        hidden_at_first.guess((2, 2), absent={2, 3}),
    )
    drawing.add("returns", (200, 360), 20, [twice, gone, hidden_at_first], pred)

    growing = Figure(1, ellipse, (120, 110), (3, 4), step=(4, 6), growth=3)
    speck = Figure(2, box, (250, 350), (1, 1), step=(-2, -3))
    barely_small = Figure(5, box, (40, 300), (4, 49), step=(1, 0))
    stray = Figure(9, box, (280, 30), (6, 6))
    pred = growing.guess((3, -3)), speck.guess(drift=(0, 1)), barely_small.guess((1, 0), (1, 0)), stray
    drawing.add("small", (300, 400), 9, [growing, speck, barely_small], pred)

    large = Figure(1, ring, (260, 380), (140, 190), step=(-6, 25))
    unpredicted = Figure(2, ellipse, (40, 60), (14, 20), absent={2})
    drawing.add("full-size", (480, 854), 5, [large, unpredicted], [large.guess((-12, 12), (7, -7))])

    drawing.index = {"returns": [1, 2, 3], "small": [1, 2, 5], "full-size": [1, 2]}
    return drawing


def mevis():
    """The truth is by annotation id, and annotations may overlap. The index lists each expression's annotations."""
    drawing = Drawing()

    def add(video, shape, length, figures, expressions):
        drawing.truth |= {str(figure.id): binary(shape, length, figure) for figure in figures}
        drawing.index[video] = {str(key): [one.id for one in targets] for key, (targets, _) in enumerate(expressions)}
        for key, (_, pred) in enumerate(expressions):
            drawing.pred[f"{video}/{key}"] = binary(shape, length, *pred)

    first = Figure(11, ellipse, (70, 70), (32, 40), step=(2, 16))
    second = Figure(12, comb, (90, 230), (34, 28), step=(0, -12))
    late = Figure(13, ring, (145, 40), (24, 24), step=(0, 8), absent={0, 1, 5})
    expressions = [
        ([first], [first.guess(drift=(1, 0))]),
        ([first], [second]),
        ([first, second], [first.guess((2, 3)), second.guess((-1, 4), form=box)]),
        ([first, second, late], [first.guess((0, -4)), late.guess((1, 1), absent=())]),
        ([late], [late.guess((3, -1), absent={0, 5, 6})]),
        ([], [late.guess(absent=range(6))]),
    ]
    add("overlapping", (180, 320), 8, [first, second, late], expressions)

    corner = Figure(21, diamond, (4, 3), (26, 20), step=(5, 4))
    leaving = Figure(22, box, (150, 70), (9, 5), step=(0, 12))
    expressions = [([corner, leaving], [corner.guess((1, 2)), leaving.guess((0, -3))]), ([leaving], [])]
    add("upright", (161, 97), 5, [corner, leaving], expressions)
    return drawing


def ref_avs():
    """The truth is by row number. The subsets' rows are interleaved, and each subset ends in a short group."""
    drawing = Drawing(index={"rows": []})
    shapes = {"wide": (270, 480), "small": (90, 160), "square": (256, 256)}

    def add(uid, split, truth, pred=None):
        if truth is not None:
            drawing.truth[str(len(drawing.index["rows"]))] = binary(shapes[uid.partition("_")[0]], 10, *truth)
        if pred is not None:
            drawing.pred[uid] = binary((256, 256), 10, *pred)
        drawing.index["rows"].append([uid, split])

    wide = Figure(1, ellipse, (135, 150), (54, 75), step=(0, 15))
    wide_guess = Figure(1, ellipse, (130, 82), (50, 42), step=(0, 7))
    small = Figure(1, comb, (45, 80), (18, 35), step=(1, 0))
    small_guess = Figure(1, box, (112, 128), (36, 56), step=(3, 0))
    square = Figure(1, ring, (100, 120), (50, 60), step=(4, -3))
    thread = Figure(1, box, (135, 200), (80, 0), step=(0, 1))
    speck = Figure(1, diamond, (40, 200), (5, 7), growth=2)

    add("wide_1_0", "test_s", [wide], [wide_guess])
    add("square_1_0", "test_u", [square], [square.guess((3, 2), (1, 0))])
    add("wide_2_0", "test_n", None, [speck])
    add("small_1_0", "test_s", [small], [small_guess])
    add("wide_1_1", "test_s", [wide.guess(absent={2, 3, 4})], [wide_guess.guess(absent={4, 5})])
    add("small_2_0", "test_n", None, [])
    add("wide_3_0", "test_u", [thread], [Figure(1, box, (128, 108), (70, 2))])
    add("square_1_1", "test_s", [square], [])
    add("square_2_0", "test_n", None, [square.guess(absent=range(7))])
    add("small_1_1", "test_u", [small.guess(absent=range(5))], [small_guess.guess((6, -9))])
    add("small_2_1", "test_n", None, [speck.guess(growth=0)])
    # A repeated uid with another truth, which shares the first one's prediction.
    add("square_1_0", "test_u", [square.guess((10, 10), form=ellipse)])
    # The last seen group does worse than a prediction of the whole frame.
    add("small_3_0", "test_s", [Figure(1, box, (50, 70), (35, 60))], [speck])
    add("square_3_0", "test_s", [square.guess(form=box)], [speck.guess((50, -60))])
    add("square_2_1", "test_n", None, [wide_guess])
    # The last unseen group has no object in any frame.
    add("small_4_0", "test_u", [], [speck.guess(absent={0, 1})])
    return drawing


def phrasecut():
    """Of the words, `cat<n>` and `att<n>` have rank n. The others have none, and some are in the vocabulary."""
    shapes = {101: (100, 150), 102: (131, 77), 103: (60, 60)}
    drawing = Drawing()
    drawing.index = {
        "images": [
            {"image_id": image, "height": height, "width": width, "coco_id": 9000 if image == 101 else None}
            for image, (height, width) in shapes.items()
        ],
        "vocabulary": {
            "coco": ["dog", "kite"],
            "stuff_names": ["sky", "wall"],
            "att_color": ["red"],
            "att_shape": ["round"],
            "att_material": ["wooden"],
            "att_texture": ["striped"],
            "att_state": ["open"],
            "att_adj": ["old"],
            "att_noun": ["kitchen"],
            "att_loc": ["distant"],
            "att_count": ["three"],
            "att_bad": ["here"],
        },
        "tasks": [],
    }

    def add(image, instances, pred, name, attributes="", relations=0, kind="name"):
        task_id = f"{image}__{len(drawing.pred)}"
        drawing.pred[task_id] = binary(shapes[image], 1, *pred)[0]
        structure = {
            "name": name,
            "attributes": attributes.split(),
            "relation_descriptions": [["on", "grass"]] * relations,
            "type": kind,
        }
        drawing.index["tasks"].append(
            {"task_id": task_id, "image_id": image, "Polygons": instances, "phrase_structure": structure}
        )

    def rectangle(left, top, width, height):
        right, bottom = left + width - 1, top + height - 1
        return [[left, top], [right, top], [right, bottom], [left, bottom]]

    def blob(y, x, ry, rx, form=box):
        return Figure(1, form, (y, x), (ry, rx))

    # An IoU of exactly 0.5, 0.6, 0.7, 0.8 and 0.9: 5 to 9 of a rectangle's 10 columns.
    for columns, name in enumerate(["cat20", "cat21", "cat100", "cat101", "cat500"], 5):
        add(101, [[rectangle(20, 30, 10, 21)]], [blob(40, 20 + x, 10, 0) for x in range(columns)], name)
    # Exactly 2% and 20% of the image, and a little outside each.
    add(101, [[rectangle(10, 10, 20, 15)]], [blob(17, 20, 7, 10)], "cat501", "att20", kind="attribute")
    add(101, [[rectangle(10, 10, 23, 13)]], [blob(17, 20, 8, 12, ellipse)], "cat1", "att21", 1, "verbose")
    add(101, [[rectangle(50, 20, 60, 50)]], [blob(45, 80, 27, 33, ellipse)], "skyline", "att100", 2, "relation")
    add(101, [[rectangle(50, 20, 79, 38)]], [blob(38, 89, 19, 39)], "wall", "att300 att101", kind="attribute")

    triangle = [[5.75, 8.5], [60.25, 20.75], [22.5, 70.875]]
    notched = [[10, 70], [70, 75], [66, 125], [40, 92], [14, 120]]
    bow_tie = [[8, 10], [50, 48], [50, 10], [8, 48]]
    overhanging = [[-6.5, -0.75], [30, -9], [70.5, 25], [64, 70], [-0.5, 40]]
    crowd = [[rectangle(4 + 14 * n, 20 + 9 * n, 17, 16)] for n in range(5)]
    add(102, [[triangle]], [blob(33, 29, 25, 22, diamond)], "dog", "red round att200", kind="attribute")
    add(102, [[triangle, notched]], [blob(95, 40, 24, 29)], "kite", "wooden att201", 1, "relation")
    add(102, [[triangle], [bow_tie]], [blob(30, 30, 24, 25, ellipse)], "hot dogs", "striped open", 2, "verbose")
    add(102, crowd[:4], [blob(27 + 9 * n, 12 + 14 * n, 8, 8) for n in range(4)], "cat7", "old kitchen att1")
    add(102, crowd, [blob(45, 40, 26, 36, diamond)], "cat250", "distant three", kind="attribute")
    add(103, [[overhanging]], [blob(25, 30, 28, 30)], "sky", "here")
    add(103, [[[[30, 30]], [[5, 13], [45, 13]]]], [blob(13, 25, 4, 12)], "cat50", relations=1, kind="relation")
    add(103, [[bow_tie]], [], "cat599")
    add(103, [[[[30, 30]]]], [], "cat2")
    return drawing


def vos_ids():
    drawing = Drawing()

    steady = Figure(1, ellipse, (60, 60), (28, 36), step=(3, 10), absent={5, 6})
    late = Figure(2, ring, (130, 250), (26, 30), step=(-2, -5), absent=range(4))
    predicted_early = Figure(7, comb, (30, 220), (20, 28), absent=range(6))
    stray = Figure(9, box, (160, 20), (7, 7))
    pred = steady.guess(drift=(0, 1), absent={6, 7}), late.guess((2, -3), absent=range(5))
    pred += predicted_early.guess((1, 2), absent=range(3)), stray
    drawing.add("late", (180, 320), 10, [steady, late, predicted_early], pred)

    highest = Figure(255, diamond, (50, 40), (30, 26), step=(4, 3))
    first_only = Figure(3, box, (110, 20), (8, 10), absent=range(1, 6))
    last_only = Figure(4, box, (15, 85), (6, 6), absent=range(5))
    unpredicted = Figure(40, ellipse, (120, 80), (5, 9), absent={0, 1, 4})
    pred = highest.guess((1, -2)), first_only.guess((0, 1)), last_only.guess((1, 1), absent=range(4))
    drawing.add("ends", (135, 101), 6, [highest, first_only, last_only, unpredicted], pred)
    return drawing


def vos_folders():
    """The objects of a video overlap, and their folders differ in length."""
    drawing = Drawing()
    whole = Figure(1, ellipse, (80, 90), (45, 60), step=(1, 8))
    part = Figure(1, comb, (70, 100), (20, 21), step=(1, 8), absent={0, 1, 2, 5})
    late = Figure(1, diamond, (40, 30), (18, 22), step=(5, 2), absent=range(4))
    drawing.add("parts/000", (160, 280), 9, [whole], [whole.guess(drift=(1, -1))], binary)
    drawing.add("parts/001", (160, 280), 7, [part], [part.guess((2, 3), absent={0, 1, 2, 3})], binary)
    drawing.add("upright/000", (120, 75), 7, [late], [late.guess((1, 1), absent={0, 1, 3})], binary)
    drawing.add("upright/002", (120, 75), 7, [late.guess((20, 0), absent={0, 3})], [], binary)
    return drawing


def revos():
    """The truth is by annotation id, and by `<video>/foreground<n>`. An expression is its type_id and annotations.

    No prediction covers two of its own targets at once, where the official A and R are wrong.
    """
    drawing = Drawing()

    def add(video, shape, length, figures, foregrounds, expressions):
        drawing.truth |= {str(figure.id): binary(shape, length, figure) for figure in figures}
        drawing.truth |= {f"{video}/foreground{n}": binary(shape, length, *part) for n, part in enumerate(foregrounds)}
        drawing.index[video] = {}
        for key, (type_id, targets, pred) in enumerate(expressions):
            drawing.index[video][str(key)] = [type_id, [one.id for one in targets]]
            drawing.pred[f"{video}/{key}"] = binary(shape, length, *pred)

    large = Figure(11, ellipse, (70, 80), (50, 60), step=(2, 6))
    toothed = Figure(12, comb, (110, 260), (34, 28), step=(0, -5), absent={3})
    speck = Figure(1, box, (170, 10), (0, 1), absent={2})
    expressions = [
        (0, [large], [large.guess(drift=(1, 0))]),
        (0, [large, toothed], [large.guess((2, 3)), toothed.guess((-1, 4), form=box)]),
        (0, [toothed], [large]),
        (1, [large], [large.guess(radii=(46, 55)), speck]),
        (2, [], [speck]),
    ]
    # This foreground is a list of two masks that overlap.
    add("set/one/clip_7", (180, 320), 6, [large, toothed], [[large, toothed], [large.guess((9, 20))]], expressions)

    leaving = Figure(21, diamond, (60, 40), (26, 20), step=(5, 4), absent={3, 4})
    expressions = [
        (1, [leaving], [leaving.guess((1, 2), absent={4})]),
        (0, [leaving], []),
        (2, [], [Figure(1, box, (80, 48), (60, 40), absent={0, 4})]),
    ]
    add("other/clip_7", (161, 97), 5, [leaving], [[leaving]], expressions)
    return drawing


def ytvis():
    """The truth is by annotation id, and the predictions are by their place in the file."""
    shapes = {30: (300, 400), 4: (90, 120), 11: (90, 120), 12: (60, 45)}
    drawing = Drawing(index={"annotations": [], "guesses": []})
    drawing.index["videos"] = [[video, f"clip{video}"] for video in shapes]
    drawing.index["categories"] = [[1, "sizes"], [2, "crowded"], [5, "ten"], [6, "tied"], [8, "flooded"], [9, "absent"]]

    def annotate(video, category, figure, crowd=False, areas=None):
        drawing.truth[str(figure.id)] = binary(shapes[video], 3, figure)
        drawing.index["annotations"].append([figure.id, video, category, crowd, areas])

    def guess(video, category, score, *figures):
        drawing.pred[str(len(drawing.pred))] = binary(shapes[video], 3, *figures)
        drawing.index["guesses"].append([score, video, category])

    large = Figure(1, box, (150, 160), (135, 140), step=(0, 5))
    medium = Figure(2, ellipse, (120, 250), (80, 100), step=(6, -4), absent={1})
    small = Figure(3, ring, (250, 60), (30, 40), step=(-3, 8))
    on_the_edge = Figure(4, diamond, (40, 350), (25, 30))
    for figure in large, medium, small:
        annotate(30, 1, figure)
    annotate(30, 1, on_the_edge, areas=[128**2, 0, None])
    guess(30, 1, 0.9, large.guess((9, 14)))
    guess(30, 1, 0.95, medium.guess((4, 5), absent=()))
    guess(30, 1, 0.6, medium.guess((3, -3)))
    guess(30, 1, 0.5, small.guess(drift=(1, 1)))
    guess(30, 1, 0.7, on_the_edge.guess((2, 0)))
    guess(30, 1, 0.99, Figure(1, box, (280, 380), (8, 8)))
    guess(30, 1, 0.8)

    crowd, member = Figure(5, box, (40, 50), (30, 40)), Figure(6, box, (40, 50), (26, 34))
    annotate(4, 2, crowd, crowd=True)
    annotate(4, 2, member)
    for score, figure in (0.9, crowd), (0.8, crowd.guess((1, 1))), (0.85, crowd.guess(radii=(6, 6))), (0.3, member):
        guess(4, 2, score, figure)
    guess(12, 2, 0.95, Figure(1, ellipse, (30, 20), (10, 10)))

    # Seven of ten are found, which is a recall just short of level 70.
    for n in range(10):
        cell = Figure(10 + n, box, (20 + 40 * (n % 2), 12 + 22 * (n // 2)), (12, 8))
        annotate(11, 5, cell)
        if n < 7:
            guess(11, 5, 0.9 - n / 16, cell.guess((n, 0)))

    # Equal scores within and across videos, equal overlaps, and an annotation whose id is 0.
    left, right = Figure(21, box, (40, 50), (20, 20)), Figure(22, box, (40, 58), (20, 20))
    zero = Figure(0, ellipse, (40, 40), (20, 25))
    annotate(11, 6, left)
    annotate(11, 6, right)
    annotate(4, 6, zero)
    guess(11, 6, 0.5, left.guess((0, 4)))
    guess(11, 6, 0.5, left.guess((0, -3)))
    guess(4, 6, 0.5, zero.guess((1, 1)))
    guess(4, 6, 0.25, zero)

    # The second track's prediction comes 101st.
    early, late = Figure(31, box, (15, 20), (9, 12)), Figure(32, diamond, (45, 20), (10, 14))
    annotate(12, 8, early)
    annotate(12, 8, late)
    guess(12, 8, 0.01, late)
    for n in range(100):
        guess(12, 8, 1 - n / 128, early.guess((1, 0)) if n == 20 else Figure(1, box, (n // 2, 40), (1, 1)))

    guess(4, 9, 1.0, zero)
    return drawing
