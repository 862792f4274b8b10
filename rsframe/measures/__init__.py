"""The formulas of rough-set theory, each as one function of counts."""
