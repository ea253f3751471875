"""The grounding task: which objects each step names, and where they are in its photo."""
