"""Small data sets in each benchmark's layout, built from arrays. Every builder returns the folder that it wrote.

A video is a sequence of masks. Integer masks are saved as ids, and boolean ones as 0 and 255.
"""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from ray_eval.masks.values import PALETTE


def png(mask):
    mask = np.asarray(mask)
    if mask.dtype == bool:
        image = Image.fromarray(mask.astype(np.uint8) * 255)
    elif mask.max() > 255:
        image = Image.fromarray(mask.astype(np.uint16))
    else:
        image = Image.fromarray(mask.astype(np.uint8))
        if mask.ndim == 2:
            image.putpalette(PALETTE.astype(np.uint8).tobytes())
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def write(path, content):
    """Bytes, text, a mask, or a dict or list as JSON."""
    if isinstance(content, np.ndarray):
        content = png(content)
    elif isinstance(content, dict | list):
        content = json.dumps(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def frame_names(count):
    return [f"{frame:05}" for frame in range(count)]


def dump(root, videos, name="{:05}.png"):
    """`<key>/00000.png` and so on. A mask may be a file's bytes, or None to leave the frame out."""
    for folder, masks in videos.items():
        for frame, mask in enumerate(masks):
            if mask is not None:
                write(Path(root, folder, name.format(frame)), mask)
    return Path(root)


def zipped(folder, archive, wrapper=""):
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for path in sorted(path for path in Path(folder).rglob("*") if path.is_file()):
            file.write(path, wrapper + path.relative_to(folder).as_posix())
    return Path(archive)


def davis17(root, videos, split="val", annotations="Annotations", year=2017):
    """`videos` maps names to masks of ids. Call it again to add a split."""
    dump(Path(root, annotations, "480p"), videos)
    write(Path(root, f"ImageSets/{year}/{split}.txt"), "".join(f"{name}\n" for name in videos))
    return Path(root)


def davis17_unsupervised(root, videos, split="val"):
    return davis17(root, videos, split, "Annotations_unsupervised")


def davis16(root, videos, split="val"):
    return davis17(root, videos, split, year=2016)


def vost(root, videos):
    dump(Path(root, "Annotations"), videos)
    write(Path(root, "ImageSets/val.txt"), "\n".join(videos))
    return Path(root)


def ref_davis17(root, videos):
    """With the text files, giving every object of a first frame its four expressions."""
    ref_davis17_texts(root, {name: object_count(masks[0]) for name, masks in videos.items()})
    return davis17(root, videos)


def ref_davis17_texts(root, objects):
    """`objects` has each video's number of them."""
    lines = [f'{name} {n + 1} "un café"\n' for name, count in objects.items() for n in range(count)]
    for view in ("1", "1_full_video", "2", "2_full_video"):
        content = "".join(lines).encode("latin-1" if "2" in view else "utf-8")
        write(Path(root, f"davis_text_annotations/Davis17_annot{view}.txt"), content)


def object_count(ids):
    return int(np.max(ids, where=np.asarray(ids) != 255, initial=0))


def mosev2(root, videos, split="valid"):
    dump(Path(root, split, "Annotations"), videos)
    entries = {name: {"objects": list(range(1, object_count(masks) + 1))} for name, masks in videos.items()}
    write(Path(root, f"meta_{split}.json"), {"videos": entries})
    return Path(root)


def referring(root, videos, expressions, form="obj_id", split="valid"):
    """`expressions` maps a video to {expression id: object ids}. The form is obj_id, folders or anno_id."""
    base, entries, mask_dict = Path(root, split), {}, {}
    for name, masks in videos.items():
        entries[name] = {"frames": frame_names(len(masks)), "expressions": {}}
        for key, ids in expressions[name].items():
            entry = entries[name]["expressions"][key] = {"exp": "the one that moves"}
            if form == "obj_id":
                entry["obj_id"] = str(ids[0]) if len(ids) == 1 else list(ids)
            elif form == "folders":
                dump(base / "Annotations", {f"{name}/{key}": np.isin(masks, ids)})
            else:
                entry["anno_id"] = [f"{name}-{n}" for n in ids]
                mask_dict |= {f"{name}-{n}": [rle(m == n) if (m == n).any() else None for m in masks] for n in ids}
    if form == "obj_id":
        dump(base / "Annotations", videos)
    elif form == "anno_id":
        write(base / "mask_dict.json", mask_dict)
    write(base / "meta_expressions.json", {"videos": entries})
    return Path(root)


def mevisv2(root, videos, expressions):
    base = referring(root, videos, expressions, "anno_id", "valid_u") / "valid_u"
    (base / "meta_expressions.json").rename(base / "meta_expressions_v2.json")


def rle(mask, as_list=False):
    """COCO's run lengths, down the columns."""
    flat = np.asarray(mask, bool).T.ravel()
    counts = np.diff([0, *np.flatnonzero(np.diff(flat, prepend=False)), flat.size]).tolist()
    characters = []
    for at, count in enumerate(counts):
        number, more = count - (counts[at - 2] if at > 2 else 0), True
        while more:
            number, group = number >> 5, number & 31
            more = number != (-1 if group & 16 else 0)
            characters.append(chr(48 + group + 32 * more))
    return {"size": list(np.shape(mask)), "counts": counts if as_list else "".join(characters)}


def results_json(path, predictions, as_list=False):
    """Sa2VA's file, from {"<video>/<expression id>": masks}."""
    videos = {}
    for key, masks in predictions.items():
        video, expression = key.split("/")
        entry = {"frames": frame_names(len(masks)), "prediction_masks": [rle(mask, as_list) for mask in masks]}
        videos.setdefault(video, {})[expression] = entry
    return write(Path(path), videos)


def ref_avs(root, rows):
    """A row is (uid, split, ten masks or None), with a uid like `<video>_<object>_<number>`."""
    lines = ["vid,uid,split,fid,exp\n"]
    for fid, (uid, split, masks) in enumerate(rows):
        video = uid.rsplit("_", 2)[0]
        lines.append(f'{video},{uid},{split},{fid},"The loud one, on the left."\n')
        if masks is not None:
            dump(Path(root, "gt_mask"), {f"{video}/fid_{fid}": masks})
    write(Path(root, "metadata.csv"), "".join(lines))
    return Path(root)


def phrase(task_id, boxes, name="dog", attributes=(), relations=0, kind="name"):
    """A PhraseCut task, named `<image id>__<number>`. A box is (left, top, right, bottom), with its edges."""
    return {
        "task_id": task_id,
        "phrase": " ".join([*attributes, name, *["on grass"] * relations]),
        "image_id": int(task_id.partition("__")[0]),
        "instance_boxes": [[x, y, right - x, bottom - y] for x, y, right, bottom in boxes],
        "Polygons": [[[[x, y], [right, y], [right, bottom], [x, bottom]]] for x, y, right, bottom in boxes],
        "phrase_structure": {
            "name": name,
            "attributes": list(attributes),
            "relation_descriptions": [["on", "grass"]] * relations,
            "type": kind,
        },
    }


def phrasecut(root, tasks, shape, split="test"):
    """Odd image ids are in COCO. Of the words, `cat<n>` and `att<n>` have rank n."""
    images = [
        {"image_id": image, "height": shape[0], "width": shape[1], "coco_id": image if image % 2 else None}
        for image in {task["image_id"] for task in tasks}
    ]
    write(Path(root, f"refer_{split}.json"), list(tasks))
    write(Path(root, "image_data_split.json"), images)
    counts = {kind: [[f"{kind}{rank}", 1000 - rank] for rank in range(1, 600)] for kind in ("cat", "att")}
    write(Path(root, "name_att_rel_count.json"), counts)
    return Path(root)
