"""Hooks: code that is called around a run, its nodes, and their loads and saves."""

from keelway.hooks.manager import create_hook_manager, hook_impl

__all__ = ["create_hook_manager", "hook_impl"]
