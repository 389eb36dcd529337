"""Rewrites the end of benchmarks.md from the benchmarks' own manuals."""

from pathlib import Path

from ray_eval.report.manual import all_as_markdown

MARK = "<!-- update_benchmarks.py writes the rest of this page. -->\n"

page = Path(__file__).with_name("benchmarks.md")
page.write_text(f"{page.read_text('utf-8').partition(MARK)[0]}{MARK}\n{all_as_markdown()}", "utf-8")
