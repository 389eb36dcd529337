"""What `ray-eval check` prints."""

from collections import Counter

from ray_eval.api.checking.check import Checked
from ray_eval.problems import counted


def findings_text(checked: Checked, noun: str) -> str:
    found, (whole, videos), (present, masks) = checked.findings, checked.videos, checked.masks
    sizes = Counter({f"{width} x {height}": count for (height, width), count in found.sizes.items()})
    lines = [
        f"root      {checked.root}",
        f"encoding  {_most_common(found.forms)}",
        f"sizes     {_most_common(sizes)}",
        f"coverage  {whole} of {counted(videos, noun)} complete, {present} of {counted(masks, 'mask')} present",
    ]
    return "\n\n".join(["\n".join(lines), *(found.faults.messages(checked.root) or ["no faults"])])


def _most_common(counts: Counter[str]) -> str:
    shown = [f"{name} ({count})" for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:5]]
    return ", ".join([*shown, f"{len(counts) - 5} more"] if len(counts) > 5 else shown) or "none"
