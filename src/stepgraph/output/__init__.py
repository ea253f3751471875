"""What people read: predictions, reports, comparisons and exports."""
