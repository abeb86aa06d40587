"""What runs inside a notebook's kernel: the session, figures, tables and live charts."""
