"""Export a Transformers checkpoint that looks at pictures to one ONNX file.

Usage: export.py CHECKPOINT_DIR OUTPUT detect|classify|embed

The last line written to stderr is shown to the user as the cause of a failure.
"""

import sys
import traceback
import warnings
from typing import Any

import torch
import transformers

# Protocol Buffers cannot hold more, and torch would scatter the weights over many files.
MAX_BYTES = 2**31 - 2**26
OPSET = 17
LOADERS = {"detect": "AutoModelForObjectDetection", "classify": "AutoModelForImageClassification", "embed": "AutoModel"}


class Narrowed(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Narrows a model to one input, and the outputs that Frameloom reads."""

    def __init__(self, model: Any, task: str) -> None:
        super().__init__()
        self.model, self.task = model, task
        self.features: list[Any] = []
        if task == "classify" and hasattr(model, "classifier"):
            # What the last layer sees is an embedding, which costs nothing to give too.
            model.classifier.register_forward_pre_hook(lambda _, inputs: self.features.append(inputs[0].flatten(1)))

    def named(self, pixel_values: Any) -> dict[str, Any]:
        self.features.clear()
        result = self.model(pixel_values=pixel_values, return_dict=True)
        if self.task == "detect":
            return {"logits": result.logits, "pred_boxes": result.pred_boxes}
        if self.task == "classify":
            return {"logits": result.logits} | ({"pooler_output": self.features[-1]} if self.features else {})
        if result.get("pooler_output") is None:
            raise ValueError("the model gives no pooled embedding of a picture")
        return {"pooler_output": result.pooler_output.flatten(1)}

    def forward(self, pixel_values: Any) -> tuple[Any, ...]:
        return tuple(self.named(pixel_values).values())


def load(folder: str, task: str) -> Any:
    model, report = getattr(transformers, LOADERS[task]).from_pretrained(
        folder,
        trust_remote_code=False,
        use_safetensors=True,
        local_files_only=True,
        # Named here because a config.json may ask for a kernel from the hub.
        attn_implementation="eager",
        dtype=torch.float32,
        output_loading_info=True,
    )
    # Transformers fills in missing weights at random, which would give nonsense.
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"the checkpoint lacks {len(missing)} weights: {missing[0]}")
    if sum(p.numel() * p.element_size() for p in model.parameters()) > MAX_BYTES:
        raise ValueError("the model is too large for one ONNX file (2 GB)")
    return model


def example(folder: str) -> Any:
    """An input of the size that the model was trained on."""
    processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
    return processor(torch.zeros(3, 480, 480, dtype=torch.uint8), return_tensors="pt").pixel_values


def export(folder: str, output: str, task: str) -> None:
    # Tracing warns of every check of a shape in the model's Python.
    warnings.simplefilter("ignore")
    model = Narrowed(load(folder, task), task).eval()
    pixels = torch.rand(1, 3, 640, 640) if task == "detect" else example(folder)
    sides = {2: "height", 3: "width"} if task == "detect" else {}
    with torch.no_grad():
        outputs = list(model.named(pixels))
        torch.onnx.export(
            model,
            (pixels,),
            output,
            input_names=["pixel_values"],
            output_names=outputs,
            dynamic_axes={"pixel_values": {0: "batch"} | sides} | {name: {0: "batch"} for name in outputs},
            opset_version=OPSET,
            dynamo=False,
        )


def main() -> None:
    folder, output, task = sys.argv[1:]
    try:
        export(folder, output, task)
    except Exception as error:  # noqa: BLE001 - any cause must fit the last line
        traceback.print_exc()
        cause = str(error).strip().partition("\n")[0]
        sys.exit(f"{type(error).__name__}: {cause}")


if __name__ == "__main__":
    main()
