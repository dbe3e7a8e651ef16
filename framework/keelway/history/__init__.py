"""What earlier runs did, and what a new run can therefore leave out."""
