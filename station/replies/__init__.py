"""What the station answers. Replies may gain fields. The client imports these, so they import little."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

Document = dict[str, Any]
Item = TypeVar("Item")


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class Items(Reply, Generic[Item]):
    items: list[Item]


class Signed(Reply):
    at: str
    operator: str
