"""The privacy model as transformers runs it: `python -m scripts.privacy_reference FOLDER DTYPE < texts.json`.

It needs an environment of its own, since transformers pins an older `tokenizers` than we use.
"""

import importlib
import json
import sys
import time

from interlinked_harness.privacy.decoder import spans_of


def main(folder: str, dtype: str) -> None:
    torch, transformers = map(importlib.import_module, ("torch", "transformers"))
    torch.set_num_threads(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder, dtype=getattr(torch, dtype))
    tags = [tag for _, tag in sorted(model.config.id2label.items())]
    for text in json.load(sys.stdin):
        began = time.process_time()
        encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        with torch.inference_mode():
            logits = model(torch.tensor([encoded["input_ids"]])).logits[0].float().numpy()
        places = encoded["offset_mapping"]
        spans = [
            [each.label, text[places[each.start][0] : places[each.end - 1][1]].strip()]
            for each in spans_of(logits, tags)
        ]
        print(json.dumps({"spans": spans, "seconds": time.process_time() - began}), flush=True)


main(*sys.argv[1:])
