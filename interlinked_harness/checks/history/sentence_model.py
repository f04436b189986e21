"""Names the sentence model and its folder. This can be imported without the `embeddings` extra."""

from pathlib import Path

from interlinked_harness.core.project.locations import user_model_dir

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MEGABYTES = 24
WEIGHTS, TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
INSTALL = "install the harness again with them, as in: uv tool install '.[embeddings]'"


def folder_of(setting: str) -> Path:
    return Path(setting).expanduser() if setting else user_model_dir("all-MiniLM-L6-v2")


def is_in(folder: Path) -> bool:
    return (folder / WEIGHTS).is_file() and (folder / TOKENIZER).is_file()
