"""Label Studio: its server, the tasks that go in, and the results that come back."""
