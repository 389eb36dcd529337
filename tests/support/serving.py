"""`ray-eval report --serve`, as a process of its own."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def served(*arguments):
    """Yield the address that it prints. Ctrl-C must then end it quietly."""
    command = [sys.executable, "-m", "ray_eval", "report", *map(str, arguments), "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())
            assert address, server.communicate()
            yield address[0]
            server.send_signal(signal.SIGINT)
            errors = server.communicate(timeout=60)[1]
            assert server.returncode == 0 and "Traceback" not in errors, errors
        finally:
            server.kill()
