"""How-tos typed as plain text or Markdown."""
