"""Give exported files to TRL: `python benchmarks/tuning/train.py OUT [trainers|loop]`.

It needs an environment of its own, from requirements.txt, and does not import Pilothouse. "trainers" has each of four
trainers take two steps. "loop" tunes on the supervised file, and scores tool calls on unseen requests before and after.
"""

import json
import math
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false"}

import torch
import trl
from datasets import Dataset, load_dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer, set_seed

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LONGEST_ROW = 2_200  # characters
TRAINERS = {"SFT": "supervised", "DPO": "pairs", "KTO": "labels", "Reward": "pairs"}
STEPS, BATCH, AT_ONCE = 80, 2, 8

tokenizer = AutoTokenizer.from_pretrained(MODEL)
tokenizer.chat_template = Path(__file__).with_name("template.jinja").read_text()


def short_rows(file: Path) -> Dataset:
    """The file is loaded as it was exported. Long rows are passed over, for want of time."""
    rows = load_dataset("json", data_files=str(file), split="train")
    return rows.filter(lambda row: len(json.dumps(row)) <= LONGEST_ROW).shuffle(seed=1)


def train(method: str, rows: Dataset, steps: int, **settings: Any) -> Any:
    scores = method == "Reward"
    model = (AutoModelForSequenceClassification if scores else AutoModelForCausalLM).from_pretrained(
        MODEL, dtype=torch.bfloat16, **({"num_labels": 1} if scores else {})
    )
    adapter = LoraConfig(
        r=16, lora_alpha=32, target_modules="all-linear", task_type="SEQ_CLS" if scores else "CAUSAL_LM"
    )
    quiet = {"report_to": "none", "save_strategy": "no", "disable_tqdm": True, "logging_steps": max(steps // 8, 1)}
    small = {"use_cpu": True, "gradient_checkpointing": False, "per_device_train_batch_size": BATCH}
    with TemporaryDirectory() as folder:
        config = getattr(trl, f"{method}Config")(folder, max_steps=steps, **quiet | small | settings)
        trainer = getattr(trl, f"{method}Trainer")(
            model=model, args=config, train_dataset=rows, processing_class=tokenizer, peft_config=adapter
        )
        outcome = trainer.train()
    if outcome.global_step != steps or not math.isfinite(outcome.training_loss):
        raise SystemExit(f"{method} did not train: {outcome}")
    print(f"RESULT {method}: {steps} steps on {len(rows)} rows, mean loss {outcome.training_loss:.3f}", flush=True)
    return trainer.model


def first_call(text: str) -> dict[str, Any]:
    """The first JSON object in a reply, whatever is around it."""
    try:
        found: dict[str, Any] = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except ValueError:
        return {}
    return found


def fits(given: Any, accepted: Any) -> bool:
    """`accepted` lists the values that each argument may have; "" lets it be left out. Case is ignored."""
    if isinstance(accepted, dict):
        return (
            isinstance(given, dict)
            and given.keys() <= accepted.keys()
            and all(any(fits(given.get(name, ""), one) for one in values or [""]) for name, values in accepted.items())
        )
    if isinstance(accepted, list):
        return isinstance(given, list) and len(given) == len(accepted) and all(map(fits, given, accepted))
    return (
        given.casefold() == accepted.casefold()
        if isinstance(given, str) and isinstance(accepted, str)
        else given == accepted
    )


def score(name: str, model: Any, requests: list[dict[str, Any]]) -> None:
    tool = whole = 0
    for first in range(0, len(requests), AT_ONCE):
        batch = requests[first : first + AT_ONCE]
        for request, text in zip(batch, answers(model, batch), strict=True):
            call = first_call(text)
            tool += (named := call.get("name") == request["name"])
            whole += named and fits(call.get("arguments"), request["accepted_arguments"])
    print(
        f"RESULT {name}: of {len(requests)} requests, right tool {tool}, right tool and arguments {whole}", flush=True
    )


def answers(model: Any, batch: list[dict[str, Any]]) -> list[str]:
    prompts = [
        tokenizer.apply_chat_template(
            [{"role": "user", "content": it["query"]}], tools=it["tools"], add_generation_prompt=True, tokenize=False
        )
        for it in batch
    ]
    given = tokenizer(prompts, return_tensors="pt", padding=True, padding_side="left")
    with torch.inference_mode():
        written = model.eval().generate(**given, max_new_tokens=80, do_sample=False, use_cache=True)
    return list(tokenizer.batch_decode(written[:, given["input_ids"].shape[1] :], skip_special_tokens=True))


def main(folder: Path, what: str) -> None:
    set_seed(1)
    if what == "trainers":
        for method, kind in TRAINERS.items():
            train(method, short_rows(folder / f"{kind}.jsonl"), 2)
    else:
        unseen = json.loads((folder / "unseen.json").read_text("utf-8"))
        tuned = train("SFT", short_rows(folder / "supervised.jsonl"), STEPS, learning_rate=1e-3, warmup_steps=4)
        score("after", tuned.merge_and_unload(), unseen)
        score("before", AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16), unseen)
    print(f"RESULT {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
