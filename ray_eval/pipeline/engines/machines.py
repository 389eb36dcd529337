"""How a cluster's CPUs are divided between GPU workers and ordinary tasks."""

from dataclasses import dataclass

MOST_THREADS_PER_GPU = 8  # about as many threads as one process can keep busy under the GIL


@dataclass(frozen=True)
class Machine:
    cpus: int
    gpus: int

    @property
    def gpu_threads(self) -> list[int]:
        """For each GPU that can be fed, how many CPUs decode for it."""
        fed = min(self.gpus, self.cpus)
        return [min(MOST_THREADS_PER_GPU, self.cpus // fed) for _ in range(fed)]

    @property
    def spare_cpus(self) -> int:
        """The CPUs left once the GPU workers have theirs."""
        return self.cpus - sum(self.gpu_threads)
