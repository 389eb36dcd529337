"""Each benchmark's CPU time per predicted mask, beside davis17's at the same size; and the largest index files.

python perf/benchmarks.py
"""

import argparse
import functools
import json
import logging
import tempfile
import time
from pathlib import Path

import image_cases
import instance_cases
import numpy as np
from generated import HD, MASKS, SD, davis, encoded, late, rle, save, scene, video, write
from timing import command, cpu_seconds

from ray_eval.masks import polygons


def videos(frames, masks_per_frame=1):
    return {f"v{n}": scene(n % 4, frames) for n in range(MASKS // frames // masks_per_frame)}


def with_ids(root, truth="Annotations/480p", prefixes=("",), binary=False, proposals=False):
    some = videos(68, len(prefixes))
    for name, (_, files, objects) in some.items():
        save(root / "truth" / truth / name, objects[0] if binary else files)
        for prefix in prefixes:
            pred = twenty_proposals(int(name[1:]) % 4) if proposals else late(objects[0] if binary else files)
            save(root / "pred" / prefix / name, pred)
    for year in ("2016", "2017") if "480p" in truth else ():
        write(root / f"truth/ImageSets/{year}/val.txt", "\n".join(some))
    write(root / "truth/meta_valid.json", {"videos": {name: {"objects": [1, 2]} for name in some}})


@functools.cache
def twenty_proposals(seed):
    ids, others = np.array(late(scene(seed, 68)[0])), video(seed + 9, SD, 68, 18, scale=0.6)
    return encoded(np.where(others, others + 2, ids))


def referring(root, form, frames, split="valid"):
    """Four expressions a video: two for each object."""
    index, mask_dict, base = {}, {}, root / "truth" / split
    encode = functools.cache(lambda seed, label: [rle(mask == label) for mask in scene(seed, frames)[0]])
    for number, (name, (_, files, objects)) in enumerate(videos(frames, 4).items()):
        index[name] = {"frames": [f"{t:05}" for t in range(frames)], "expressions": {}}
        for key in range(4):
            save(root / "pred" / name / str(key), late(objects[key // 2]))
            entry = index[name]["expressions"][str(key)] = {"obj_id": 1 + key // 2}
            if form == "folders":
                save(base / "Annotations" / name / str(key), objects[key // 2])
            elif form == "rle":
                entry["anno_id"] = [f"{name}-{key // 2}"]
                mask_dict[f"{name}-{key // 2}"] = encode(number % 4, 1 + key // 2)
        if form == "ids":
            save(base / "Annotations" / name, files)
    write(base / "meta_expressions.json", {"videos": index})
    write(base / "mask_dict.json", mask_dict)


def ref_avs(root, rows=MASKS // 10, link=False):
    """As in the real index, about three rows share each true folder, and a fifth are null."""
    lines, masks = ["vid,uid,split,fid,exp"], scene(0, 10)[2][0]
    for row in range(rows):
        name, split = f"v{row // 3}", "test_n" if row // 3 % 5 == 4 else ("test_s", "test_u")[row // 3 % 2]
        lines.append(f"{name},{name}_cat_{row},{split},0,the loud one")
        if link and row:
            (root / f"pred/{name}_cat_{row}").symlink_to("v0_cat_0")
        else:
            save(root / f"pred/{name}_cat_{row}", late(masks))
        if row % 3 == 0:
            save(root / f"truth/gt_mask/{name}/fid_0", masks)
    write(root / "truth/metadata.csv", "\n".join(lines))


def phrasecut(root):
    """Six phrases an image, each with two polygons of 40 points. Returns what drawing those costs per mask."""
    rng, turns, masks = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 40), scene(0, 68)[2][0]
    outline = np.stack([np.cos(turns), np.sin(turns)], 1)
    structure = {"name": "cat", "attributes": ["black"], "relation_descriptions": [], "type": "attribute"}
    tasks = []
    (root / "pred").mkdir(parents=True)
    for n in range(MASKS):
        shapes = [[(rng.uniform(120, 360, 2) + outline * rng.uniform(70, 90, (40, 1))).round(2).tolist()] for _ in "ab"]
        task = {"task_id": f"{n // 6}__{n}", "image_id": n // 6, "Polygons": shapes, "instance_boxes": [[0] * 4] * 2}
        tasks.append(task | {"phrase_structure": structure})
        (root / f"pred/{n // 6}__{n}.png").write_bytes(masks[n % len(masks)])
    write(root / "truth/refer_test.json", tasks)
    images = [{"image_id": n, "height": SD[0], "width": SD[1], "coco_id": None} for n in range(MASKS // 6)]
    write(root / "truth/image_data_split.json", images)
    write(root / "truth/name_att_rel_count.json", {"cat": [["cat", 9]], "att": [["black", 9]]})
    start = time.process_time()
    parsed = json.loads((root / "truth/refer_test.json").read_text())
    records = [polygons.record(shape for [shape] in task["Polygons"]) for task in parsed]
    for first in range(0, MASKS, 6):
        polygons.draw(records[first : first + 6], *SD)
    return (time.process_time() - start) / MASKS


def ytvos(root):
    with_ids(root, "valid/Annotations")
    frames = [f"{t:05}" for t in range(68)]
    objects = {"1": {"category": "dog", "frames": frames}, "2": {"category": "kangaroo", "frames": frames}}
    write(root / "truth/valid/meta.json", {"videos": {name: {"objects": objects} for name in videos(68)}})


def revos(root):
    referring(root, "rle", 68)
    base = root / "truth/valid"
    index = json.loads((base / "meta_expressions.json").read_text())
    for entry in index["videos"].values():
        for key, expression in entry["expressions"].items():
            expression["type_id"] = int(key) % 2
    everything = functools.cache(lambda seed: [rle(mask > 0) for mask in scene(seed, 68)[0]])
    foreground = {name: {"masks_rle": everything(number % 4)} for number, name in enumerate(index["videos"])}
    write(base / "meta_expressions_valid_.json", index)
    write(base / "mask_dict_foreground.json", foreground)


def lvos(root):
    """Videos of 600 frames, numbered 1, 6, 11 and so on."""
    names, files = [f"v{n}" for n in range(MASKS // 600)], (scene(0, 68)[1] * 9)[:600]
    for name in names:
        save(root / "truth/valid/Annotations" / name, files, lambda t: f"{1 + 5 * t:08}")
        save(root / "pred" / name, late(files), lambda t: f"{1 + 5 * t:08}")
    objects = {label: {"frame_range": {"start": 1, "end": 2996, "frame_nums": 600}} for label in (1, 2)}
    write(root / "truth/valid/valid_meta.json", {"videos": {name: {"objects": objects} for name in names}})
    write(root / "truth/valid/unseen_videos.txt", "v0")


def vost(root):
    with_ids(root, "Annotations")
    write(root / "truth/ImageSets/val.txt", "\n".join(videos(68)))


def long_rvos(root):
    """Videos of 340 frames, with two expressions for each of two objects. A fifth of the true frames have no file."""
    expressions, index = {str(key): {"obj_id": 1 + key // 2, "type": "static"} for key in range(4)}, {}
    for name in (f"v{n}" for n in range(MASKS // 1360)):
        index[name] = {"frames": [f"{t:05}" for t in range(340)], "expressions": expressions}
        for label, files in enumerate(scene(0, 68)[2], 1):
            save(root / "truth/valid/Annotations" / name / str(label), files * 4)
            for key in (2 * label - 2, 2 * label - 1):
                save(root / "pred" / name / str(key), late(files * 5))
    write(root / "truth/valid/meta_expressions.json", {"videos": index})


def avsbench(root, size=SD):
    names, masks = [f"v{n}" for n in range(MASKS // 5)], encoded(video(0, size, 5, 1) > 0)
    for name in names:
        save(root / "truth/s4_data/gt_masks/test/dog" / name, masks, lambda t, name=name: f"{name}_{t + 1}")
        save(root / "pred/dog" / name, late(masks), lambda t, name=name: f"{name}_{t}")
    write(
        root / "truth/s4_meta_data.csv", "\n".join(["name,start,category,split", *(f"{n},0,dog,test" for n in names)])
    )


UNSUPERVISED, MOSE = "Annotations_unsupervised/480p", "valid/Annotations"
ROUNDS = [f"round_{k}" for k in range(1, 9)]
CASES = {
    "davis17": with_ids,
    "davis16": lambda root: with_ids(root, binary=True),
    "davis17-unsupervised": lambda root: with_ids(root, UNSUPERVISED),
    "davis17-unsupervised, 20 proposals": lambda root: with_ids(root, UNSUPERVISED, proposals=True),
    "davis17-interactive": lambda root: with_ids(root, prefixes=ROUNDS),
    "mosev2": lambda root: with_ids(root, MOSE),
    "mosev2-unsupervised, 20 proposals": lambda root: with_ids(root, MOSE, proposals=True),
    "mosev2-interactive": lambda root: with_ids(root, MOSE, ROUNDS),
    "ref-davis17": lambda root: with_ids(root, UNSUPERVISED, [f"anno_{k}" for k in range(4)]),
    "ref-davis17-expressions": lambda root: referring(root, "ids", 68),
    "ref-ytvos, truth of ids": lambda root: referring(root, "ids", 27),
    "ref-ytvos, binary truth": lambda root: referring(root, "folders", 27),
    "mevis": lambda root: referring(root, "rle", 68, "valid_u"),
    "mevisv2": lambda root: referring(root, "rle", 68, "valid_u"),
    "long-rvos": long_rvos,
    "lvos": lvos,
    "vost": vost,
    "avsbench-s4": avsbench,
    "revos": revos,
    "ytvos": ytvos,
    **instance_cases.CASES,
    "ref-avs": ref_avs,
    "phrasecut": phrasecut,
    **image_cases.CASES,
    "vos": lambda root: with_ids(root, ""),
}


def per_mask(cases):
    print("CPU time per predicted 480p mask, on one worker")
    baseline = None
    for case, build in ((case, CASES[case]) for case in dict.fromkeys(["davis17", *cases])):
        with tempfile.TemporaryDirectory() as scratch:
            root, benchmark = Path(scratch), case.partition(",")[0]
            drawing = build(root)
            masks = len(list((root / "pred").rglob("*.png"))) or MASKS
            if benchmark in ("davis16", "davis17", "mosev2", "vos", "vost"):  # their ends are not read
                masks *= 66 / 68
            seconds = cpu_seconds(benchmark, root / "truth", root / "pred", root / "out", runs=3) / masks
        baseline = baseline or seconds
        remark = f", of which the polygons {drawing * 1e6:.0f} µs" if drawing else ""
        print(f"  {case:36}{seconds * 1e6:5.0f} µs  {seconds / baseline:.2f} times davis17{remark}", flush=True)


def at_other_sizes():
    """AVSBench's masks are smaller than 480p and ReasonSeg's larger, so each meets davis17 at its own size."""
    cases = {
        "avsbench-s4": ((224, 224), lambda root: avsbench(root, (224, 224))),
        "reasonseg": (HD, lambda root: image_cases.reasonseg(root, sizes=[HD])),
    }
    for benchmark, (size, build) in cases.items():
        with tempfile.TemporaryDirectory() as scratch:
            own, plain = Path(scratch, "own"), Path(scratch, "davis")
            drawing, frames = build(own) or 0, davis(plain, [encoded(video(0, size, 68, 2))], copies=30)
            baseline = cpu_seconds("davis17", plain / "truth", plain / "pred", plain / "out", runs=3) / frames
            seconds = cpu_seconds(benchmark, own / "truth", own / "pred", own / "out", runs=3)
            multiple = (seconds / len(list((own / "pred").rglob("*.png"))) - drawing) / baseline
        print(f"{benchmark} at {size[1]} x {size[0]}, polygons apart: {multiple:.2f} times davis17")


def large_indexes():
    with tempfile.TemporaryDirectory() as scratch:
        root, frames = Path(scratch), [f"{t:05}" for t in range(68)]
        masks = json.dumps([rle(mask == 1) for mask in scene(0, 68)[0]])
        names = [f"v{n}" for n in range(10**9 // len(masks))]
        index = {name: {"frames": frames, "expressions": {"0": {"anno_id": [name]}}} for name in names}
        write(root / "truth/valid_u/meta_expressions.json", {"videos": index})
        entry = f'{{"0": {{"frames": {json.dumps(frames)}, "prediction_masks": {masks}}}}}'
        for path, value in (("truth/valid_u/mask_dict.json", masks), ("results.json", entry)):
            with open(root / path, "w") as file:
                file.writelines(f'{"," if n else "{"}"{name}": {value}' for n, name in enumerate(names))
                file.write("}")
        timed = command("score", "mevis", "--truth", root / "truth", "--pred", root / "results.json", out=root / "out")
        print(f"1 GB of mask_dict.json and 1 GB of results.json, {68 * len(names)} masks each:")
        print(f"  {timed.seconds:.0f} s, and {timed.megabytes:.0f} MB in the largest process")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["masks", "sizes", "indexes"])
    parser.add_argument("--case", action="append", choices=CASES, help="only this one, beside davis17")
    options = parser.parse_args()
    only = "masks" if options.case else options.only
    logging.disable()
    if only in (None, "masks"):
        per_mask(options.case or CASES)
    if only in (None, "sizes"):
        at_other_sizes()
    if only in (None, "indexes"):
        large_indexes()
        image_cases.large_indexes()
