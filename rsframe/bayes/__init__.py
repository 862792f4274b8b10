"""The classifier: fitting by either method, the model, the scorer and its reasons."""
