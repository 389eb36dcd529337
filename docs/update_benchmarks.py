"""Rewrites the contents and the end of benchmarks.md from the benchmarks' own manuals."""

import re
from pathlib import Path

from ray_eval.report.manual import all_as_markdown, contents_as_markdown

MARK = "<!-- update_benchmarks.py writes the table at the top, and the rest of this page. -->\n"

page = Path(__file__).with_name("benchmarks.md")
start = re.sub(r"\| Task \|.*\n(\|.*\n)*", contents_as_markdown(), page.read_text("utf-8").partition(MARK)[0])
page.write_text(f"{start}{MARK}\n{all_as_markdown()}", "utf-8")
