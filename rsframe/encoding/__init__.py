"""Values to integer codes and packed keys, and back."""
