"""Predicted procedures as JSON Lines, Mermaid, GraphML or HTML."""
