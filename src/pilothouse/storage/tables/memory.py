"""Facts about users, and conversations that were rolled back."""
