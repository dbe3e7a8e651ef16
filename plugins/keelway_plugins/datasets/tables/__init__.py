"""What pandas and Polars datasets share: layouts, column types and appended rows."""
