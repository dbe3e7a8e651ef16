"""Upgrades a project: migrations, requirements, the starter's changes, pins and codemods."""

from keelway_policies.upgrade.errors import UpgradeError
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.upgrader import Upgrader
from keelway_starters.record import read_record

__all__ = ["Item", "Plan", "UpgradeError", "Upgrader", "read_record"]
