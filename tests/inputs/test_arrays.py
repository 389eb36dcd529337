"""Predictions in .npy and .npz files score as the same masks do in PNG files."""

import numpy as np
import pytest
from support import cases, datasets, s3
from support.arrays import arrays
from support.scoring import strips

TRUE, GUESSED = strips("1.2.", "11.2", ".122", "..12"), strips("1.2.", "1..2", "...2", "1.12")
EXPECTED = {"bear/1": 0.25, "bear/2": 0.75}


@pytest.fixture(autouse=True)
def davis(truth):
    datasets.davis17(truth, {"bear": TRUE})


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(path, masks=array) if path.suffix == ".npz" else np.save(path, array)
    return path


@pytest.mark.parametrize(
    "files",
    [
        {"bear.npy": GUESSED},
        {"run/epoch 3/bear.npz": GUESSED.astype(np.uint8)},
        {"bear.npy": np.asfortranarray(GUESSED)},
        {"bear.npy": GUESSED.astype(">i4")[:, None]},
        {"bear.npy": GUESSED.astype(np.float16)[..., None]},
        {f"bear/mask_{t}.npy": ids for t, ids in enumerate(GUESSED)},
        {f"bear/{t:05}.npz": ids[None] for t, ids in enumerate(GUESSED)},
        {f"bear/{label}.npy": label == GUESSED for label in (1, 2)},
        {f"bear/00{label}/{t}.npy": ids == label for t, ids in enumerate(GUESSED) for label in (1, 2)},
        {"bear.npy": GUESSED, "features.npy": np.array([{}]), "kite.npy": np.zeros(3)},
        {"bear/boxes.npy": np.full((4, 4), 0.5), "bear/meta.npy": np.array([{}])}
        | {f"bear/{t}.npy": ids for t, ids in enumerate(GUESSED)},
    ],
    ids=lambda files: next(iter(files)),
)
def test_forms_of_arrays(files, score, pred):
    for path, array in files.items():
        save(pred / path, array)
    result = score("davis17")
    assert (result.column("J"), result.warnings) == (EXPECTED, "")


def test_wherever_they_lie(score, pred, tmp_path, bucket):
    file = save(pred / "bear.npz", GUESSED)
    for dump in (file, datasets.zipped(pred, tmp_path / "pred.zip"), s3.upload(pred, f"{bucket}/pred")):
        assert score("davis17", pred=dump).column("J") == EXPECTED


def test_arrays_beside_png_files_are_ignored(score, pred):
    datasets.dump(pred / "masks", {"bear": GUESSED})
    save(pred / "logits/bear.npy", TRUE)
    assert score("davis17").column("J") == EXPECTED


@pytest.mark.parametrize("benchmark", ["ytvos", "mevis", "ref-davis17", "davis17-interactive", "ref-avs", "lvos"])
def test_an_array_for_each_folder(benchmark, score, tmp_path):
    truth, pngs, packed = (tmp_path / name for name in ("data", "pngs", "arrays"))
    cases.build(benchmark, truth, pngs)
    for folder in {path.parent for path in pngs.rglob("*.png")}:
        save(packed / f"{folder.relative_to(pngs)}.npz", arrays(folder))
    for file in pngs.glob("*.csv"):
        datasets.write(packed / file.name, file.read_bytes())
    assert score(benchmark, truth, packed).scores == score(benchmark, truth, pngs).scores


def test_probabilities_need_a_threshold(score, refused, truth, pred):
    datasets.davis16(truth, {"bear": TRUE == 2})
    save(pred / "bear.npy", np.where(GUESSED == 2, 0.7, 0.2))
    refused("davis16", saying=["bear/00001", "fractions", "--threshold"])
    assert score("davis16", threshold=0.5).column("J") == {"bear/1": 0.75}


@pytest.mark.parametrize(
    ("array", "saying"),
    [
        (GUESSED[1:-1], ["bear.npy", "2 masks for 4 true frames", "by position"]),
        (GUESSED.transpose(1, 2, 0), ["wrong size"]),
        (np.stack([GUESSED] * 2, 1), ["bear.npy", "(4, 2, 4, 20)"]),
        (GUESSED - 1, ["from -1 to 1"]),
        (np.array([{"bear": GUESSED}]), ["bear.npy", "pickle is never loaded"]),
    ],
)
def test_bad_arrays_are_refused(array, saying, refused, pred):
    save(pred / "bear.npy", array)
    refused("davis17", missing="empty", saying=saying)


def test_bad_files_are_refused(refused, pred):
    file = save(pred / "bear.npy", GUESSED)
    file.write_bytes(file.read_bytes()[:-100])
    refused("davis17", saying=[str(file), "cut short"])
    with open(file, "wb") as opened:
        np.lib.format.write_array_header_1_0(
            opened, {"descr": "<f8", "fortran_order": False, "shape": (4, 16384, 16384)}
        )
    refused("davis17", saying=[str(file), "2048 MB", "limit"])
    file.unlink()
    np.savez(pred / "bear.npz", masks=GUESSED, scores=[1])
    refused("davis17", saying=["bear.npz", "2 arrays (masks, scores)"])
