"""The shapes of data that teams share. A published version never changes: add the next one."""

from pydantic import BaseModel, Field


class Customer(BaseModel):
    """A catalog entry asks for it with `validator: customers@1`."""

    customer_id: int = Field(gt=0)
    country: str = Field(pattern="^[A-Z]{2}$")
