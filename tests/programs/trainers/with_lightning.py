"""A Lightning script that knows nothing of trainspec."""
import lightning
import torch
import yaml

with open("config.yaml") as file:
    config = yaml.safe_load(file)


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, config["width"])

    def training_step(self, batch, index):
        if self.global_step == 2:
            print(f"training as rank {self.global_rank} of {self.trainer.world_size}", flush=True)
        return self.layer(batch[0]).square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


data = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(torch.randn(64, 4)), batch_size=4)
trainer = lightning.Trainer(
    accelerator="cpu",
    devices=1,
    num_nodes=config["nodes"],
    strategy="ddp",
    max_steps=config["steps"],
    enable_progress_bar=False,
)
trainer.fit(Regression(), data)
trainer.save_checkpoint("out/model.ckpt")
