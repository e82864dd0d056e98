"""Running networks: ONNX files in ONNX Runtime, and PyTorch modules and files."""

from crossres.networks.base import Network, Running
from crossres.networks.onnx_file import OnnxNetwork
from crossres.networks.sessions import open_built, open_network
from crossres.networks.torch_module import TorchNetwork

__all__ = ["Network", "OnnxNetwork", "Running", "TorchNetwork", "open_built", "open_network"]
