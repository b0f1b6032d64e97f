"""Templates and rule files: parse, evaluate, say in words, save."""

from axpomcp_ros.rules.rule_file import load_rules, load_template
from axpomcp_ros.rules.template import Auto, Rules, Template

__all__ = ["Auto", "Rules", "Template", "load_rules", "load_template"]
