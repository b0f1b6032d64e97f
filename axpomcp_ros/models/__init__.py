"""What the world is: a model's tables, its beliefs and their features."""

from axpomcp_ros.models.loading import load_model
from axpomcp_ros.models.model import UNKNOWN, Belief, History, Model

__all__ = ["UNKNOWN", "Belief", "History", "Model", "load_model"]
