"""Files that people have in place of masks, told by their names: what each is, and what to do with it."""

import re
import shlex

_ARCHIVE = r"\.(?:zip|7z|rar|tgz|tar(?:\.(?:gz|bz2|xz|zst))?)"
_COMPRESSION = r"(?:gz|xz|lz)$"  # these look like the two letters that `split` appends
# Each finds the whole's name, and what follows that before the part's own letters or digits.
_CUT_PARTS = (
    re.compile(rf"(.+{_ARCHIVE})([._-]?part[._-]?)(?:[a-z]{{1,3}}|[0-9]+)", re.IGNORECASE),
    re.compile(rf"(.+{_ARCHIVE})([._-])(?!{_COMPRESSION})(?:[a-z]{{2}}|a[a-z]{{2}}|[0-9]{{2,4}})", re.IGNORECASE),
    re.compile(r"(.+)([._-]part[._-]?)(?:a[a-z]|[0-9]+)", re.IGNORECASE),
    re.compile(r"(.+)(\.)(?:a[a-h]|0[0-9]{2})"),
)
_ZIP_PART = re.compile(r"(.+)\.z[0-9]{2,3}", re.IGNORECASE)
_RAR_PART = re.compile(r"(.+\.part)([0-9]+)\.rar|(.+)\.r[0-9]{2}", re.IGNORECASE)
_PICKLES = ".pkl", ".pickle", ".pth", ".pt", ".ckpt"
_OPENED = ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"
# What a file with one of these endings is, and the command that unpacks it. The first that fits counts.
_PACKED = {
    (".7z",): ("a 7-Zip archive", "7z x"),
    (".rar",): ("a RAR archive", "unrar x"),
    (".tar.zst", ".tzst"): ("a tar archive compressed with Zstandard", "tar --zstd -xf"),
    (".tar.lz4",): ("a tar archive compressed with LZ4", "tar -I lz4 -xf"),
    (".zst",): ("a file compressed with Zstandard", "unzstd"),
    (".json.gz", ".npy.gz", ".pkl.gz"): ("a file compressed with gzip", "gunzip"),
}


def unread_form(name: str) -> str | None:
    """Return what a file of this name or path is and what to do with it, in sentences; or None if it is unknown."""
    if name.lower().endswith(_OPENED):
        return f"{name} is an archive that is still packed. Give that file itself, or unpack it."
    return unopened_form(name)


def unopened_form(name: str) -> str | None:
    """Return the same, but None for the archives that `open_tree` reads."""
    file_name = name.rpartition("/")[2]
    if command := _joining_command(file_name):
        return f"{name} is one part of a split archive. Join the parts in their folder, and give the result: {command}"
    if is_pickle(name):
        return (
            f"{name} is a pickle or a checkpoint, which is never loaded, as it could run code. "
            "Save the masks as PNG files, and give their folder."
        )
    for endings, (form, unpack) in _PACKED.items():
        if name.lower().endswith(endings):
            command = f"{unpack} {shlex.quote(file_name)}"
            return f"{name} is {form}, which is not read. Unpack it, and give the result: {command}"
    return None


def is_pickle(name: str) -> bool:
    return name.lower().endswith(_PICKLES)


def _joining_command(name: str) -> str | None:
    """Return the shell's command that joins the parts, if this is the name of one."""
    if part := _ZIP_PART.fullmatch(name):
        return f"zip -s 0 {shlex.quote(f'{part[1]}.zip')} --out {shlex.quote(f'{part[1]}-whole.zip')}"
    if part := _RAR_PART.fullmatch(name):
        first = f"{part[1]}{'1'.zfill(len(part[2]))}" if part[1] else part[3]
        return f"unrar x {shlex.quote(f'{first}.rar')}"
    for pattern in _CUT_PARTS:
        if part := pattern.fullmatch(name):
            whole, joint = part.groups()
            return f"cat {shlex.quote(whole + joint)}{'?' * (len(name) - part.end(2))} > {shlex.quote(whole)}"
    return None
