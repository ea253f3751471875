"""Device selection and batched inference."""
