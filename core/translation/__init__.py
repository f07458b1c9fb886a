"""Checked translation, by a model or by DeepL."""
