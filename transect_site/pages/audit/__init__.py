"""How judges' answers are explained, audited and validated on pages."""
