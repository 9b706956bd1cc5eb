"""A script for Hugging Face's Trainer that knows nothing of trainspec."""
import torch
import transformers
import yaml

with open("config.yaml") as file:
    config = yaml.safe_load(file)


class Announce(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        if state.global_step == 2:
            print(f"training as rank {args.process_index} of {args.world_size}", flush=True)


shape = transformers.GPT2Config(vocab_size=32, n_positions=8, n_embd=config["width"], n_layer=1, n_head=1)
data = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(32, (64, 8))]
arguments = transformers.TrainingArguments(
    output_dir="out",
    max_steps=config["steps"],
    use_cpu=True,
    disable_tqdm=True,
    enable_jit_checkpoint=True,
    report_to="none",
)
trainer = transformers.Trainer(transformers.GPT2LMHeadModel(shape), arguments, train_dataset=data, callbacks=[Announce])
trainer.train()
trainer.save_model()
