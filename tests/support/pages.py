"""The data inside report.html, read without a browser."""

import base64
import gzip
import json
import re
from pathlib import Path


def packed(uri, part="data"):
    [text] = re.findall(f'<script id="{part}"[^>]*>([^<]*)', Path(uri).read_text("utf-8"))
    return text


def unpacked(uri, part="data"):
    return json.loads(gzip.decompress(base64.b64decode(packed(uri, part))))
