"""Where a report is written, and what becomes of the one that lay there."""

import logging
import posixpath
from collections.abc import Collection, Sequence

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.report.comparison.sources import Source
from ray_eval.runs import paths

log = logging.getLogger("ray_eval")

PREVIOUS = "report.previous.html"
# Not every dot starts an ending: `lr0.001` and `sam2.1` are good names for folders.
_FILE_ENDINGS = (
    ".pdf .ps .eps .svg .png .jpg .jpeg .gif .webp .mp4 .tex .md .rst .txt .rtf .doc .docx .odt .ppt .pptx .ipynb "
    ".csv .tsv .xls .xlsx .json .xml .yaml .yml .parquet .xhtml .mhtml .zip .tar .gz .tgz"
)


def destination(sources: Sequence[Source], out: str | None) -> str:
    """Return the URI of the file: `out`, or report.html in that folder; by default in the first run's, or its job's."""
    uri = storage.absolute(out) if out is not None else _folder_of(sources[0])
    if uri.lower().endswith((".html", ".htm")) and out is not None:
        return uri
    if storage.stat(uri):
        raise InputError(f"{uri} is a file that a report must not replace. Give --out a folder or an .html file.")
    stem, ending = posixpath.splitext(uri)
    is_named_as_file = out is not None and not out.endswith("/") and ending.lower() in _FILE_ENDINGS.split()
    if is_named_as_file and not storage.backend(uri).is_folder(uri):
        printing = ", and print that to PDF from a browser" if ending.lower() == ".pdf" else ""
        raise InputError(
            f"a report is an HTML page, so it cannot be {uri}. Give --out {stem}.html{printing}. "
            "For a folder of that name, end it with a slash."
        )
    return storage.join(uri, paths.REPORT)


def write_to(uri: str, page: bytes, sources: Sequence[Source], out: str | None, models: Collection[str]) -> None:
    """Write the page. If it takes the place of a folder's own report unasked, say so, and keep what lay there."""
    folder = _folder_of(sources[0])
    is_folders_own = not models and all(_folder_of(source) == folder for source in sources)
    if out is None and not is_folders_own and storage.stat(uri) and (before := storage.read(uri)) != page:
        storage.write(kept := storage.join(folder, PREVIOUS), before)
        log.warning(
            "%s is replaced by a report on other runs or models, and the one before is kept as %s. "
            "Give --out FILE.html to leave it in place.",
            uri,
            kept,
        )
    storage.write(uri, page)


def _folder_of(source: Source) -> str:
    return source.job or source.uri
