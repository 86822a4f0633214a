"""Neural nets, on PyTorch."""
