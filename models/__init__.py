"""Classifiers, selection, validation, the gate, the model file and the report."""
