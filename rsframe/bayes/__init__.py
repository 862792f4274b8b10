"""The classifier: fitting, the model, the scorer and evaluation."""
