"""What people have, as procedures: typed text, pages, URLs and videos."""
