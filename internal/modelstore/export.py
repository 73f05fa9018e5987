"""Export a Transformers object-detection checkpoint to one ONNX file.

Usage: export.py CHECKPOINT_DIR OUTPUT

The last line written to stderr is shown to the user as the cause of a failure.
"""

import sys
import traceback
import warnings
from typing import Any

import torch
from transformers import AutoModelForObjectDetection

# Protocol Buffers cannot hold more, and torch would scatter the weights over many files.
MAX_BYTES = 2**31 - 2**26
OPSET = 17


class Detector(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Narrows a model to one input and two outputs."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: Any) -> tuple[Any, Any]:
        result = self.model(pixel_values=pixel_values, return_dict=True)
        return result.logits, result.pred_boxes


def load(folder: str) -> Any:
    model, report = AutoModelForObjectDetection.from_pretrained(
        folder,
        trust_remote_code=False,
        use_safetensors=True,
        local_files_only=True,
        # Named here because a config.json may ask for a kernel from the hub.
        attn_implementation="eager",
        dtype=torch.float32,
        output_loading_info=True,
    )
    # Transformers fills in missing weights at random, which would detect nonsense.
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"the checkpoint lacks {len(missing)} weights: {missing[0]}")
    if sum(p.numel() * p.element_size() for p in model.parameters()) > MAX_BYTES:
        raise ValueError("the model is too large for one ONNX file (2 GB)")
    return model


def export(folder: str, output: str) -> None:
    # Tracing warns of every check of a shape in the model's Python.
    warnings.simplefilter("ignore")
    with torch.no_grad():
        torch.onnx.export(
            Detector(load(folder)).eval(),
            (torch.rand(1, 3, 640, 640),),
            output,
            input_names=["pixel_values"],
            output_names=["logits", "pred_boxes"],
            dynamic_axes={
                "pixel_values": {0: "batch", 2: "height", 3: "width"},
                "logits": {0: "batch"},
                "pred_boxes": {0: "batch"},
            },
            opset_version=OPSET,
            dynamo=False,
        )


def main() -> None:
    folder, output = sys.argv[1:]
    try:
        export(folder, output)
    except Exception as error:  # noqa: BLE001 - any cause must fit the last line
        traceback.print_exc()
        cause = str(error).strip().partition("\n")[0]
        sys.exit(f"{type(error).__name__}: {cause}")


if __name__ == "__main__":
    main()
