"""What the fleet commands show: JSON documents, text for the terminal, and an HTML page."""
