"""The approved datasets. A module here imports its library only when data is loaded or saved."""
