def greet(audience: str) -> str:
    return f"Hello, {audience}!\n"
