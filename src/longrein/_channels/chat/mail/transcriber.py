"""A program that reads sound on stdin and prints its words. Its arguments are a model and a language."""

import io
import sys
from importlib import import_module

if __name__ == "__main__":
    whisper = import_module("faster_whisper")
    try:
        model = whisper.WhisperModel(sys.argv[1], device="cpu", compute_type="int8")
    except Exception as error:  # The user is shown the last line.
        sys.exit(f"the model {sys.argv[1]} cannot be loaded: {' '.join(str(error).split())}")
    segments, _ = model.transcribe(
        io.BytesIO(sys.stdin.buffer.read()), language=sys.argv[2] or None, vad_filter=True
    )
    sys.stdout.buffer.write(" ".join(segment.text.strip() for segment in segments).encode())
