"""Turns a model that is published as safetensors into an ONNX graph, without PyTorch."""
