"""A Lightning validation loop that logs DAVIS's J&F. The data and the model are toys: put your own in their place.

python docs/lightning_validation.py [PROCESSES]
"""

import sys

import lightning
import torch

import ray_eval


class Segmenter(lightning.LightningModule):
    def forward(self, frames):
        """Return object ids of (videos, frames, height, width). This one is ten pixels off."""
        return (frames > 0.5).long().roll(10, -1)

    def on_validation_epoch_start(self):
        self.evaluator = ray_eval.Evaluator("davis17")

    def validation_step(self, batch):
        clips = zip(batch["video"], batch["truth"], self(batch["frames"]), batch["start"], strict=True)
        for video, truth, pred, start in clips:
            self.evaluator.add(video, truth.cpu(), pred.cpu(), start=start)

    def on_validation_epoch_end(self):
        if self.trainer.sanity_checking:  # which sees only the first few clips
            return
        if self.trainer.world_size > 1:
            gathered = [None] * self.trainer.world_size
            torch.distributed.all_gather_object(gathered, self.evaluator)
            self.evaluator.merge(*gathered)
        scores = self.evaluator.scores()["all"]
        self.log_dict({"val/J&F": scores["J&F"], "val/J": scores["J"]}, sync_dist=True)


def toy_clips():
    """Return three videos of twelve frames, each in clips of four."""
    truth = torch.zeros(4, 120, 160, dtype=torch.uint8)
    truth[:, 30:90, 40:80] = 1
    return [
        {"video": video, "start": start, "frames": truth.float(), "truth": truth}
        for video in ("bear", "kite", "pigs")
        for start in (0, 4, 8)
    ]


if __name__ == "__main__":
    processes = int(sys.argv[1]) if sys.argv[1:] else 1
    trainer = lightning.Trainer(accelerator="cpu", devices=processes, logger=False)
    trainer.validate(Segmenter(), torch.utils.data.DataLoader(toy_clips(), batch_size=2))
