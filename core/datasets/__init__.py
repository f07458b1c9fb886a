"""Question-answering data sets, public and private."""
