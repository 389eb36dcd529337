"""What a user asks to have scored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ray_eval import storage
from ray_eval.runs import paths
from ray_eval.runs.settings import Settings


@dataclass(frozen=True)
class Request:
    """URIs are absolute."""

    settings: Settings
    truth: str
    dumps: Mapping[str, str]  # by model name
    out: str
    replace: bool = False
    videos: tuple[str, ...] | None = None
    subsets: str | None = None
    files: tuple[tuple[str, str], ...] = ()  # the benchmark's own options that name a file, each with its URI
    pending: Mapping[str, str] = field(default_factory=dict)  # why each model that is not in `dumps` yet must wait

    def holding_back(self, reasons: Mapping[str, str]) -> "Request":
        """Return the request with these models pending too."""
        dumps = {name: uri for name, uri in self.dumps.items() if name not in reasons}
        return replace(self, dumps=dumps, pending={**self.pending, **reasons})

    @property
    def work(self) -> str:
        return storage.join(self.out, paths.WORK)

    @property
    def lists(self) -> list[str | None]:
        """The files, beside the truth, that say which subsets there are."""
        return [self.subsets, *(uri for _, uri in self.files)]
